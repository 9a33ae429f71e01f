/** Every signature and the root are right in these exports. What they say is not. */
import { describe, expect, it } from "vitest";
import { audit } from "../../src/audit/index.js";
import { hashOf } from "../../src/evidence/canonical.js";
import { signVerdict } from "../../src/evidence/verdict.js";
import { defaultKey, definition, ORIGIN, release, request, testKey, time } from "../evidence/forge.js";
import { History, keys, person } from "./history.js";

/** Each case is a reason and what to do to a fresh history. With no reason, the audit must pass. */
function cases(table, start = () => new History()) {
  it.each(Object.entries(table))("%s", async (_, [reason, act]) => {
    const history = start();
    act(history);
    const { failure } = await history.audit();
    expect(failure?.reason).toEqual(reason ? expect.stringContaining(reason) : undefined);
  });
}

const PASSES = undefined;
const other = hashOf({ other: true });
const refund = request("r");

describe("decisions", () => {
  const large = { parameters: { amount: 9_000_000 } };
  const later = { definition: { ...definition, actions: {} } };
  cases({
    "an allowed refund": [PASSES, (h) => h.execute(refund)],
    "a rule that does not match": ['meets the rule "too-large"', (h) => h.execute(request("r", large))],
    "a denial that is released": ["the policy denies", (h) => h.execute(request("r", { ...large, rule: "too-large" }))],
    "an allowed request refused as denied": [
      "does not deny",
      (h) => h.about("refusal", "r", { ...refund, code: "POLICY_DENIED" }),
    ],
    "a repeat through an allow rule": ["meets the rule", (h) => h.execute(request("r", { repeatOf: "q" }))],
    "an unknown revision": ["not earlier in the log", (h) => h.execute(request("r", { revisionHash: other }))],
    "another policy": ["another policy", (h) => h.execute(request("r", { policyContentHash: other }))],
    "an undeclared parameter": ["schema", (h) => h.execute(request("r", { parameters: { payee: "x" } }))],
    "a fetched signal that the caller claimed": [
      "did not come from",
      (h) => h.execute(request("r", { signalOrigins: { orderTotal: { from: "CALLER" } } })),
    ],
    "a superseded revision": ["superseded", (h) => [h.govern("revision", later), h.execute(refund)]],
    "a superseded revision, with a backdated decision": [
      "superseded",
      (h) => [h.govern("revision", { ...later, createdAt: time(1) }), h.execute(refund)],
    ],
  });
});

describe("bindings", () => {
  const otherRelease = release(refund, defaultKey, { authorization: { nonce: "other" } });
  cases({
    "an intent for other content": [
      "businessTransactionHash",
      (h) => h.begin(refund, { intent: { businessTransactionHash: other } }),
    ],
    "an intent for another target": ["action or target", (h) => h.begin(refund, { intent: { target: "other" } })],
    "an authorization for other content": [
      "disagree",
      (h) => h.begin(refund, { authorization: { businessTransactionHash: other } }),
    ],
    "a record of another intent": ["another intent", (h) => h.execute(refund, { record: { intentHash: other } })],
    "a record of other content": [
      "businessTransactionHash",
      (h) => h.execute(refund, { record: { transaction: { ...refund.transaction, target: "x" } } }),
    ],
    "a record with another authorization": [
      "not the logged one",
      (h) => [h.begin(refund), h.add("trust-record", otherRelease.record)],
    ],
    "an intent with no authorization": [
      "no authorization precedes",
      (h) => h.add("intent", otherRelease.intent, refund),
    ],
    "an authorization with no intent": ["no intent follows", (h) => h.add("authorization", otherRelease.authorization)],
    "a second authorization": [
      "already has an authorization",
      (h) => [h.add("authorization", otherRelease.authorization), h.begin(refund)],
    ],
  });
});

describe("the lifecycle", () => {
  const resolve = (h, members) =>
    h.about("resolution", "r", {
      ...h.loseAnswer("r"),
      resolution: "NOT_EXECUTED",
      resolvedBy: "operator",
      ...members,
    });
  const correct = (h, members) =>
    h.about("finding", "r", { intentHash: resolve(h).intentHash, status: "EXECUTED", source: "PERSON", ...members });
  const many = (h) =>
    Array.from({ length: 520 }, (_, n) => h.about("recovered", `n${n}`, { executionStatus: "FAILED" }));
  cases({
    "an id released twice": ["cannot follow FINALIZED", (h) => [h.execute(refund), h.execute(refund)]],
    "an id released twice, far apart": [
      "cannot follow FINALIZED",
      (h) => [h.execute(refund), many(h), h.execute(refund)],
    ],
    "a record long after its intent": [PASSES, (h) => h.add("trust-record", [h.begin(refund), many(h)][0].record)],
    "an id used again after its erasure": [
      "an erasure",
      (h) => [h.execute(refund), h.erase("r", 3), h.execute(refund)],
    ],
    "a record with no intent": ["cannot follow nothing", (h) => h.add("trust-record", release(refund).record)],
    "a resolution": [PASSES, resolve],
    "a resolution by the submitter": ["own submitter", (h) => resolve(h, { resolvedBy: "support-agent" })],
    "a resolution while the authorization is live": ["is live", (h) => resolve(h, { createdAt: time(60) })],
    "a correction by the submitter": ["own submitter", (h) => correct(h, { foundBy: "support-agent" })],
    "a finding about another intent": ["another intent", (h) => correct(h, { intentHash: other })],
    "a document of the wrong shape": ["malformed", (h) => h.about("refusal", "r", { code: "POLICY_DENIED" })],
  });
});

describe("erasures", () => {
  const erasedWith = (edit) => (h) => [h.execute(refund), h.erase("r", 3, edit)];
  const saying = (members) => erasedWith((note) => ({ ...note, ...members }));
  const refused = { state: undefined, executionStatus: "NOT_EXECUTED", refusalCode: "POLICY_DENIED" };
  const erasedRefusal = (members) => (h) => [
    h.about("refusal", "r", {}),
    h.erase("r", 1, (note) => ({ ...note, ...refused, ...members })),
  ];
  cases({
    "one transaction": [PASSES, saying({})],
    "one refusal": [PASSES, erasedRefusal({})],
    "two releases under one note": [
      "not one transaction's",
      (h) => [h.execute(refund), h.execute(request("s")), h.erase("r", 6)],
    ],
    "a release under the note of one that is shown": [
      "documents are there",
      (h) => [h.execute(refund), h.execute(request("s")), h.erase("r", 3)],
    ],
    "another outcome than is shown": [
      "another outcome",
      (h) => [
        h.execute(refund),
        h.about("erasure", "r", { erased: [], state: "FINALIZED", executionStatus: "FAILED" }),
      ],
    ],
    "lines out of order": ["in log order", erasedWith((note) => ({ ...note, erased: note.erased.toReversed() }))],
    "an intent with no outcome": ["not settled", (h) => [h.begin(refund), h.erase("r", 2)]],
    "a release passed off as a refusal": ["do not fit", saying(refused)],
    "a refusal passed off as executed": ["do not fit", erasedRefusal({ executionStatus: "EXECUTED" })],
  });
});

describe("approvals", () => {
  const asked = (more) => request("r", { parameters: { amount: 780_000 }, rule: "needs-managers", ...more });
  const approveAll = (h) => {
    const waiting = h.askApproval(asked());
    return [h.giveVerdict(waiting, "north"), h.giveVerdict(waiting, "south")];
  };
  const verdictOf = (name, members, traits) => (h) => {
    if (traits) h.changePerson(name, traits);
    h.giveVerdict(h.askApproval(asked()), name, members);
  };
  const revoke = (h, name, createdAt) => h.changePerson(name, {}, { change: "REVOKED", createdAt });
  const withManagers = () => {
    const history = new History();
    for (const name of ["north", "south", "east"]) history.changePerson(name);
    return history;
  };
  cases(
    {
      "two managers": [PASSES, (h) => h.execute(asked({ approvals: approveAll(h) }))],
      "none asked for": ["none was asked for", (h) => h.execute(asked())],
      "one too few": ["has 1", (h) => h.execute(asked({ approvals: approveAll(h).slice(1) }))],
      "one counted twice": ["has 1", (h) => h.execute(asked({ approvals: Array(2).fill(approveAll(h)[0]) }))],
      "one that is not logged": [
        "not in the log",
        (h) => [h.execute(asked({ approvals: approveAll(h) })), h.lines.splice(-4, 1)],
      ],
      "one person's two approvals": [
        "has 1",
        (h) => {
          const waiting = h.askApproval(asked());
          h.execute(
            asked({ approvals: ["yes", "yes again"].map((reason) => h.giveVerdict(waiting, "north", { reason })) }),
          );
        },
      ],
      "one key under two names": [
        "has 1",
        (h) => {
          h.changePerson("alias", { publicKey: testKey("north").pem.replaceAll("\n", "\r\n") });
          const waiting = h.askApproval(asked());
          const approvals = ["north", "alias"].map((name) => h.giveVerdict(waiting, name, { signer: "north" }));
          h.execute(asked({ approvals }));
        },
      ],
      "fewer asked for than the rule says": [
        "these approvers",
        (h) => h.askApproval(asked(), { approvers: { role: "manager", count: 1 } }),
      ],
      "a longer wait than the rule says": ["longer than", (h) => h.askApproval(asked(), { expiresAt: time(7200) })],
      "a forged signature": ["not the approver's signature", verdictOf("north", { signer: "south" })],
      "another transaction's": ["another statement", verdictOf("north", { businessTransactionHash: other })],
      "another deployment's": ["another statement", verdictOf("north", { origin: "example.org" })],
      "a late one": ["had expired", verdictOf("north", { createdAt: time(3601) })],
      "a stranger's": ["was not a human", verdictOf("nobody")],
      "an agent's": ["was not a human", verdictOf("agent", {}, { human: false })],
      "another role's": ["was not a human", verdictOf("clerk", {}, { roles: ["clerk"] })],
      "another tenant's": ["was not a human", verdictOf("outsider", {}, { tenant: "other" })],
      "the submitter's": ["own request", verdictOf("support-agent", {}, {})],
      "a revoked person's": ["was not a human", (h) => [revoke(h, "north", time(-1)), approveAll(h)]],
      "a revoked person's, backdated": ["was not a human", (h) => [revoke(h, "north", time(1)), approveAll(h)]],
      "a rejection that is logged after a revocation, whatever the clock said": [
        PASSES,
        (h) => {
          const waiting = h.askApproval(asked());
          revoke(h, "north", time(-1));
          h.giveVerdict(waiting, "north", { verdict: "REJECT" });
        },
      ],
      "a rejection by someone revoked before the request": [
        "was not a human",
        (h) => [revoke(h, "north", time(1)), verdictOf("north", { verdict: "REJECT" })(h)],
      ],
      "a release after an approver's key was replaced": [
        "does not hold",
        (h) => {
          const approvals = approveAll(h);
          h.changePerson("north", { publicKey: testKey("new").pem }, { change: "ENROLLED" });
          h.execute(asked({ approvals }));
        },
      ],
      "a release after an approver's revocation": [
        "was not a human",
        (h) => h.execute(asked({ approvals: [approveAll(h), revoke(h, "north", time(1))][0], decidedAt: time(2) })),
      ],
      "a late release": ["had expired", (h) => h.execute(asked({ approvals: approveAll(h), decidedAt: time(3601) }))],
      "a larger amount than was approved": [
        "not the one that waited",
        (h) => h.execute(asked({ approvals: approveAll(h), parameters: { amount: 900_000 } })),
      ],
      "other signals than were approved": [
        "changed between",
        (h) => h.execute(asked({ approvals: approveAll(h), signals: { orderTotal: 1 } })),
      ],
      "a release over a rejection": [
        "rejected it",
        (h) => {
          const waiting = h.askApproval(asked());
          h.giveVerdict(waiting, "east", { verdict: "REJECT" });
          h.execute(asked({ approvals: ["north", "south"].map((name) => h.giveVerdict(waiting, name)) }));
        },
      ],
      "a rejection that nobody gave": [
        "no approver rejected",
        (h) => [approveAll(h), h.about("refusal", "r", { ...asked(), code: "APPROVAL_REJECTED" })],
      ],
    },
    withManagers,
  );
});

describe("keys", () => {
  const second = testKey("key-2");
  const acme = testKey("acme-1");
  const rotate = (h) => {
    h.addKey(second);
    h.key = second;
  };
  const signedWith = (key, h, act) => {
    const before = h.key;
    h.key = key;
    act();
    h.key = before;
  };
  const byTenantKey = (act) => (h) => [h.addKey(acme, { tenant: "acme" }), signedWith(acme, h, () => act(h))];
  const ofTenant = (tenant) => request("r", { caller: { id: "agent", tenant } });
  cases({
    "old evidence outlives rotation and revocation": [
      PASSES,
      (h) => [h.execute(refund), rotate(h), h.revokeKey(defaultKey), h.execute(request("s"))],
    ],
    "a revoked key signs": [
      "after that key's revocation",
      (h) => [rotate(h), h.revokeKey(defaultKey), signedWith(defaultKey, h, () => h.execute(refund))],
    ],
    "a revoked key vouches for another": [
      "revocation",
      (h) => [rotate(h), h.revokeKey(defaultKey), h.addKey(acme, {}, defaultKey)],
    ],
    "a revoked key returns": [
      "added again",
      (h) => [rotate(h), h.revokeKey(defaultKey), h.addKey({ ...defaultKey, keyId: "key-3" })],
    ],
    "a key that nothing introduces": ["no earlier key document", (h) => signedWith(second, h, () => h.execute(refund))],
    "a key that introduces itself": ["which was not given", (h) => h.addKey(second, {}, second)],
    "an id that changes its key": ["added twice", (h) => h.addKey({ ...second, keyId: "default" })],
    "a checkpoint by the former key": ["current key", (h) => h.addKey(second)],
    "a tenant's key, for its tenant": [PASSES, byTenantKey((h) => h.execute(ofTenant("acme")))],
    "a tenant's key, for another": ["only for the tenant", byTenantKey((h) => h.execute(ofTenant("other")))],
    "a tenant's key, for no tenant": ["only for the tenant", byTenantKey((h) => h.execute(refund))],
    "a tenant's key governs": ["tenant's key", byTenantKey((h) => h.addKey(second))],
    "another deployment's document": ['belongs to "example.org"', (h) => h.govern("pause", { origin: "example.org" })],
  });

  it("takes the auditor's word for a key that nothing vouches for", async () => {
    const history = new History();
    history.key = second;
    history.govern("pause", { paused: true });
    history.addKey(second);
    const report = await audit({ dir: await history.export(), keys: [{ pem: second.pem }, { pem: defaultKey.pem }] });
    expect(report.keys.map(({ given }) => given)).toEqual([true, true]);
  });

  it("does not let a given key shed its revocation under a new id", async () => {
    const history = new History();
    rotate(history);
    history.revokeKey(defaultKey);
    history.govern("pause", { paused: true }, { ...defaultKey, keyId: "key-3" });
    expect((await history.audit({ keys: [{ pem: defaultKey.pem }] })).failure).toMatchObject({ line: 5 });
  });

  it("holds the log to a key that the auditor gave", async () => {
    const history = new History();
    rotate(history);
    expect((await history.audit({ keys: { ...keys, "key-2": acme.pem } })).failure.reason).toContain(
      "given for that id",
    );
    expect((await history.audit({ keys: { ...keys, "key-3": acme.pem } })).unusedKeys).toBe(1);
  });
});

describe("changes that need two admins", () => {
  const admin = { roles: ["admin"] };
  const governed = () => {
    const history = new History();
    for (const name of ["first", "second", "third"]) history.changePerson(name, admin);
    history.changePerson("manager");
    history.changePerson("of-a-tenant", { ...admin, tenant: "acme" });
    history.govern("revision", { definition: { ...definition, changes: { approvals: 2 } } });
    return history;
  };
  const loosening = { kind: "revision", definition: { ...definition, changes: { approvals: 1 } } };
  const newAdmin = { kind: "caller", change: "ADDED", caller: person("fourth", admin) };
  const carryOut =
    (names, { proposed = loosening, done = proposed, signer, verdict = "APPROVE" } = {}) =>
    (h) => {
      const { hash: proposalHash } = h.govern("proposal", { proposed, author: { name: "first", verified: true } });
      for (const approver of names) {
        const statement = { origin: ORIGIN, proposalHash, approver, verdict };
        h.govern("change-verdict", signVerdict(statement, testKey(signer ?? approver).privatePem));
      }
      h.govern(done.kind, { ...done, proposalHash });
    };
  const both = ["second", "third"];
  cases(
    {
      "an approved revision": [PASSES, carryOut(both)],
      "an approved admin": [PASSES, carryOut(both, { proposed: newAdmin })],
      "a new manager": [PASSES, (h) => h.changePerson("another")],
      "an admin's new API key": [PASSES, (h) => h.changePerson("first", admin, { change: "ROTATED" })],
      "a revision with no proposal": ["no open proposal", (h) => h.govern("revision", loosening)],
      "an admin with no proposal": ["no open proposal", (h) => h.changePerson("fourth", admin)],
      "an admin demoted": ["no open proposal", (h) => h.changePerson("first", {}, { change: "REVOKED" })],
      "a promotion passed off as a rotation": [
        "no open proposal",
        (h) => h.changePerson("manager", admin, { change: "ROTATED" }),
      ],
      "one admin": ["has 1", carryOut(["second"])],
      "one admin twice": ["has 1", carryOut(["second", "second"])],
      "one key under two names": [
        "has 1",
        (h) => {
          const caller = person("alias", { ...admin, publicKey: testKey("second").pem });
          carryOut(both, { proposed: { ...newAdmin, caller } })(h);
          carryOut(["second", "alias"], { signer: "second" })(h);
        },
      ],
      "the author": ["own proposal", carryOut(["first", "second"])],
      "a manager": ["not a human admin", carryOut(["second", "manager"])],
      "a tenant's admin": ["without a tenant", carryOut(["second", "of-a-tenant"])],
      "an admin who rejects their own removal": [
        "own removal",
        carryOut(["second"], {
          proposed: { kind: "caller", change: "REVOKED", caller: person("second", admin) },
          verdict: "REJECT",
        }),
      ],
      "a forged verdict": ["does not hold", carryOut(both, { signer: "second" })],
      "a rejected proposal": ["no open proposal", carryOut(["second"], { verdict: "REJECT" })],
      "another change than was approved": ["not the one that was proposed", carryOut(both, { done: newAdmin })],
      "a proposal carried out twice": ["no open proposal", (h) => [carryOut(both)(h), h.lines.push(h.lines.at(-1))]],
    },
    governed,
  );
});

import { generateKeyPairSync, hash, sign } from "node:crypto";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { hashOf } from "../../src/evidence/canonical.js";
import {
  approvalStatement,
  passkeyChallenge,
  proofFault,
  signVerdict,
  statementMessage,
} from "../../src/evidence/verdict.js";
import { ORIGIN, request, testKey, time } from "./forge.js";

const waiting = {
  businessTransactionId: "refund-2",
  ...request("refund-2", { repeatOf: "refund-1" }),
  expiresAt: time(60),
};
const statement = approvalStatement(ORIGIN, waiting, { approver: "store-manager", verdict: "APPROVE" });
const manager = testKey("store-manager");

describe("a verdict signed with a key", () => {
  const person = { publicKey: manager.pem, passkeys: [] };
  const verdict = signVerdict(statement, manager.privatePem);

  it("states all that was approved", () => {
    expect(statement).toStrictEqual({
      origin: ORIGIN,
      businessTransactionId: "refund-2",
      businessTransactionHash: hashOf(waiting.transaction),
      policyContentHash: waiting.decision.policyContentHash,
      signalsHash: hashOf(waiting.decision.signals),
      repeatOf: "refund-1",
      approver: "store-manager",
      verdict: "APPROVE",
      expiresAt: time(60),
    });
  });

  it("holds for that statement and that person alone", () => {
    expect(proofFault(verdict, person)).toBeUndefined();
    expect(proofFault(verdict, { ...person, publicKey: testKey("clerk").pem })).toContain("not the approver's");
    expect(proofFault(verdict, { passkeys: [] })).toContain("no public key");
    expect(proofFault({ ...verdict, proof: { ...verdict.proof, note: "x" } }, person)).toContain("unknown member");
    for (const member of Object.keys(statement)) {
      expect(proofFault({ ...verdict, statement: { ...statement, [member]: "x" } }, person), member).toBeDefined();
    }
  });

  it("is tagged with what it is about", () => {
    const change = { origin: ORIGIN, proposalHash: hashOf({}), approver: "admin", verdict: "APPROVE" };
    expect(String(statementMessage(statement))).toBe(`counterfoil/approval-statement/v1\n${hashOf(statement)}`);
    expect(String(statementMessage(change))).toBe(`counterfoil/change-statement/v1\n${hashOf(change)}`);
  });

  it("gives a fault, and never throws, for anything else", async () => {
    const proofs = fc.record({ type: fc.constantFrom("ed25519", "passkey", "other"), value: fc.anything() });
    const junk = fc.oneof(fc.anything(), fc.record({ statement: fc.anything(), proof: proofs }));
    await fc.assert(
      fc.property(junk, (value) => typeof proofFault(value, person) === "string"),
      { seed: 1, numRuns: 300 },
    );
  });
});

describe("a verdict signed with a passkey", () => {
  const es256 = generateKeyPairSync("ec", { namedCurve: "P-256" });

  function faultOf({ keyPair = es256, client = {}, rpId = "example.com", flags = 0x05, proof = {} } = {}) {
    const origin = "https://example.com";
    const challenge = passkeyChallenge(statement).toString("base64url");
    const clientData = Buffer.from(JSON.stringify({ type: "webauthn.get", challenge, origin, ...client }));
    const authenticatorData = Buffer.concat([hash("sha256", rpId, "buffer"), Buffer.of(flags, 0, 0, 0, 1)]);
    const signed = Buffer.concat([authenticatorData, hash("sha256", clientData, "buffer")]);
    const digest = keyPair.publicKey.asymmetricKeyType === "ed25519" ? null : "sha256";
    const assertion = {
      type: "passkey",
      credentialId: "AQID",
      authenticatorData: authenticatorData.toString("base64url"),
      clientDataJSON: clientData.toString("base64url"),
      signature: sign(digest, signed, keyPair.privateKey).toString("base64url"),
      ...proof,
    };
    const publicKey = keyPair.publicKey.export({ type: "spki", format: "pem" });
    const passkeys = [{ credentialId: "AQID", publicKey, rpId: "example.com", origin }];
    return proofFault({ statement, proof: assertion }, { passkeys });
  }

  it.each([
    ["ES256", es256],
    ["EdDSA", generateKeyPairSync("ed25519")],
    ["RS256", generateKeyPairSync("rsa", { modulusLength: 2048 })],
  ])("holds with %s", (_, keyPair) => {
    expect(faultOf({ keyPair, client: { crossOrigin: false } })).toBeUndefined();
  });

  it.each([
    ["not an assertion", { client: { type: "webauthn.create" } }],
    ["another statement", { client: { challenge: "AAAA" } }],
    ["another origin", { client: { origin: "https://example.org" } }],
    ["frame", { client: { crossOrigin: true } }],
    ["for another site", { rpId: "example.org" }],
    ["present", { flags: 0x04 }],
    ["did not verify its user", { flags: 0x01 }],
    ["not one of the approver's", { proof: { credentialId: "BAUG" } }],
    ["cut short", { proof: { authenticatorData: "AAAA" } }],
    [
      "does not verify",
      { keyPair: { ...es256, privateKey: generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey } },
    ],
    ["not ES256", { keyPair: generateKeyPairSync("ec", { namedCurve: "secp256k1" }) }],
  ])("fails: %s", (fault, change) => {
    expect(faultOf(change)).toContain(fault);
  });
});

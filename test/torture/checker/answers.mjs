/** What callers were told, held against the ledger and the evidence. Each function yields `[id, what is wrong]`. */
import { isDeepStrictEqual } from "node:util";
import { leafBytes } from "../../../dist/evidence/merkle.js";
import { isOutcome, rootsOf } from "./evidence.mjs";

export function* truthful({ told, calls, histories, received, lost }) {
  /** Why the ledger does not bear a status out. */
  const untruth = (id, status) => {
    const outcomes = (received.get(id) ?? []).map(({ outcome }) => outcome);
    const borneOut =
      status === "NOT_EXECUTED" ? outcomes.every((outcome) => outcome === "REFUSED") : outcomes.includes(status);
    return isOutcome(status) && !borneOut && `${status}, but the target's ledger has [${outcomes}]`;
  };

  for (const { id, claims, request } of histories.values()) {
    if (lost.has(id)) continue;
    for (const { kind, status, byPerson } of claims) {
      if (!byPerson && untruth(id, status)) yield [id, `its ${kind} says ${untruth(id, status)}`];
      if (kind === "trust-record" && !received.has(id)) yield [id, "it has a record, but the target never received it"];
    }
    const attempts = (calls.get(id) ?? []).filter((call) => call.request);
    const toldNothing = ({ answer }) => answer && !answer.executionStatus && answer.code !== "INTERNAL_ERROR";
    if (received.has(id) && !request && attempts.length > 0 && attempts.every(toldNothing)) {
      yield [id, "every attempt was told that it released nothing, yet the target received it"];
    }
  }
  for (const { id, answer } of told) {
    const status = answer.executionStatus;
    // A person can be wrong. The gateway then reports their word, signed as theirs.
    if (histories.get(id)?.claims.some((claim) => claim.byPerson && claim.status === status)) continue;
    if (untruth(id, status)) yield [id, `a caller was told ${untruth(id, status)}`];
  }
}

export function* retries({ calls, histories, lost }) {
  for (const [id, attempts] of calls) {
    const history = histories.get(id);
    if (!history || lost.has(id)) continue;
    for (const { caller, request, answer, calm } of attempts) {
      if (!request || !answer) continue;
      const { action, target, parameters } = request;
      const content = { businessTransactionId: id, action, target, parameters };
      const isRetry = isDeepStrictEqual(content, history.transaction) && (caller ?? history.caller) === history.caller;
      if (answer.executionStatus && !isRetry) yield [id, "a request got the answer of another with the same id"];
      if (isRetry && !answer.executionStatus && (calm || answer.code === "TRANSACTION_ID_REUSED")) {
        yield [id, `a retry got ${answer.code}, and not its transaction's answer`];
      }
    }
  }
}

export function* nothingLost({ told, present, histories, hashes, lines, checkpoints }) {
  for (const { id, answer, held } of told) {
    if (answer.stored === false && !held) continue;
    const status = answer.executionStatus;
    const claims = histories.get(id)?.claims ?? [];
    if (isOutcome(status) ? !claims.some((claim) => claim.status === status) : claims.length === 0) {
      yield [id, `a caller was told ${status}, and no document says so`];
    }
    const { trustRecord, refusal, resolution, findings = [], documents = [] } = answer;
    for (const document of [trustRecord, refusal, resolution, ...findings, ...documents]) {
      const hash = document?.trustRecordHash ?? document?.hash;
      if (hash && !hashes.has(hash)) yield [id, `the ${document.kind ?? "record"} that was shown is not in the log`];
    }
  }
  for (const { businessTransactionId: id, executionStatus } of present) {
    const logged = histories.get(id)?.claims.at(-1)?.status;
    if (logged !== executionStatus) yield [id, `it stands as ${executionStatus}, but in the export as ${logged}`];
  }
  const rootOf = rootsOf(lines, leafBytes);
  for (const note of new Set(checkpoints)) {
    const [, size, root] = note.split("\n");
    if (rootOf(Number(size)) !== root) yield [undefined, `the export does not extend the checkpoint of size ${size}`];
  }
}

export function* settles({ histories, present, attention, received, lost, calmAt }) {
  const listed = new Set(attention);
  for (const { businessTransactionId: id, state } of present) {
    if (state === "RELEASED") yield [id, "its record was never repaired"];
  }
  for (const { id, claims, request } of histories.values()) {
    const { kind, status, byPerson } = claims.at(-1) ?? {};
    const waits = kind === "approval-request" && !(Date.parse(request.expiresAt) < calmAt);
    const heldByTarget = kind === "trust-record";
    if (!isOutcome(status) && !waits && !heldByTarget && !listed.has(id)) {
      yield [id, `it is ${status} after its ${kind}, and not on the operators' list`];
    }
    const [release] = lost.has(id) ? [] : (received.get(id) ?? []);
    const known = release?.answersProbes && ["EXECUTED", "FAILED"].includes(release.outcome);
    // A person has the last word if they say that money moved, or if they overrule what the target had already said.
    const wasSaid = claims.some((claim) => !claim.byPerson && claim.status === release?.outcome);
    if (known && status !== release.outcome && !(byPerson && (status === "EXECUTED" || wasSaid))) {
      yield [id, `it is ${status}, although a probe would say ${release.outcome}`];
    }
  }
}

import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { advance, countsForLimits, hasOutcome, LifecycleError, lifecycle } from "../../src/evidence/lifecycle.js";
import { START, time } from "./forge.js";

const document = (kind, content = {}, signature = {}) => ({
  kind,
  hash: kind,
  signature,
  content: { createdAt: time(), ...content },
});
const intent = document("intent");
const request = document("approval-request");
const refusal = document("refusal", { code: "POLICY_DENIED" });
const notice = (event) => document("notice", { event });
const record = (status, signature) =>
  document("trust-record", { execution: { status, finalizationMode: "INLINE" } }, signature);
const resolution = (resolution) => document("resolution", { resolution });
const finding = (status) => document("finding", { status, source: "PROBE" });
const acknowledgement = document("acknowledgement", { findingHash: "finding" });
const DEADLINE = START + 10_000;

it.each([
  ["refused", [refusal], undefined, "NOT_EXECUTED", false],
  ["awaiting approval", [request, document("approval")], undefined, "PENDING", false],
  ["in flight", [intent], "PREPARED", "PENDING", true],
  ["past its deadline", [intent, notice("DEADLINE_PASSED")], "PREPARED", "UNKNOWN", true],
  ["broken off", [intent, notice("CALL_BROKE")], "ERRORED", "UNKNOWN", true],
  ["never sent", [intent, notice("NOT_RELEASED")], "NOT_RELEASED", "NOT_EXECUTED", false],
  ["answered, unsigned", [intent, record("EXECUTED", null)], "RELEASED", "EXECUTED", true],
  ["executed", [intent, record("EXECUTED")], "FINALIZED", "EXECUTED", true],
  ["declined", [intent, record("FAILED")], "FINALIZED", "FAILED", false],
  ["held by the target", [intent, record("PENDING")], "FINALIZED", "PENDING", true],
  [
    "checked by a person",
    [intent, notice("CALL_BROKE"), resolution("NOT_EXECUTED")],
    "RESOLVED",
    "NOT_EXECUTED",
    false,
  ],
])("%s", (_, documents, state, executionStatus, counts) => {
  const standing = lifecycle(documents, START, DEADLINE);
  expect([standing.state, standing.executionStatus, countsForLimits(standing)]).toEqual([
    state,
    executionStatus,
    counts,
  ]);
});

describe("over every history that it accepts", () => {
  const anyDocument = fc.constantFrom(
    request,
    document("approval"),
    refusal,
    document("authorization"),
    intent,
    intent,
    acknowledgement,
    ...["DEADLINE_PASSED", "CALL_BROKE", "NOT_RELEASED"].map(notice),
    ...["EXECUTED", "FAILED", "PENDING"].map((status) => record(status)),
    ...["EXECUTED", "NOT_EXECUTED"].map(resolution),
    ...["EXECUTED", "FAILED", "NOT_EXECUTED"].map(finding),
  );

  function accepted(candidates) {
    const steps = [];
    for (const next of candidates) {
      const before = steps.at(-1)?.after;
      try {
        steps.push({ before, next, after: advance(before, next) });
      } catch (error) {
        if (!(error instanceof LifecycleError)) throw error;
      }
    }
    return steps;
  }

  const histories = fc.array(anyDocument, { minLength: 10, maxLength: 40 }).map(accepted);
  const always = (predicate) => fc.assert(fc.property(histories, predicate), { seed: 1, numRuns: 1000 });
  const count = (steps, ...kinds) => steps.filter(({ next }) => kinds.includes(next.kind)).length;

  it("an id has at most one intent or refusal, and at most one record or resolution", () =>
    always((steps) => count(steps, "intent", "refusal") <= 1 && count(steps, "trust-record", "resolution") <= 1));

  it("nothing is executed without an intent", () =>
    always(
      (steps) => count(steps, "intent") === 1 || steps.every(({ after }) => after?.executionStatus !== "EXECUTED"),
    ));

  it("an outcome changes only by a finding, and a reversal is flagged", () =>
    always((steps) => {
      for (const { before, next, after } of steps.filter(({ before }) => before && hasOutcome(before))) {
        expect(hasOutcome(after)).toBe(true);
        if (after.executionStatus !== before.executionStatus) expect(next.kind).toBe("finding");
        const reversed = (before.executionStatus === "EXECUTED") !== (after.executionStatus === "EXECUTED");
        if (reversed) expect(after.contradiction).toBe(next.hash);
      }
    }));

  it("time alone turns a release in flight into UNKNOWN, and changes nothing else", () =>
    always((steps) => {
      fc.pre(steps.at(-1)?.after !== undefined);
      const documents = steps.map(({ next }) => next);
      const [early, late] = [START, START + 1e12].map((now) => lifecycle(documents, now, DEADLINE));
      if (documents.at(-1) === intent) expect(late.executionStatus).toBe("UNKNOWN");
      else expect(late).toEqual(early);
    }));
});

/** Of an erased transaction only the kinds of its documents are left. They must still make one transaction. */
import type { ErasureContent, IntentState } from "../evidence/documents.js";
import { ensure, quoted } from "../evidence/format.js";
import { hasOutcome, type Standing } from "../evidence/lifecycle.js";
import type { Scratch } from "./scratch.js";

const START = "nothing";
const UNDECIDED = [START, "approval-request", "approval"];
const OPEN = ["intent", "notice"];
const CLOSED = ["notice", "trust-record", "resolution", "finding", "acknowledgement", "recovered"];

/** The lifecycle as far as kinds alone show it: what each may directly follow. */
const MAY_FOLLOW = new Map([
  ["approval-request", [START]],
  ["approval", ["approval-request", "approval"]],
  ["refusal", UNDECIDED],
  ["authorization", UNDECIDED],
  ["intent", ["authorization"]],
  ["notice", OPEN],
  ["trust-record", OPEN],
  ["resolution", ["notice"]],
  ["finding", CLOSED],
  ["acknowledgement", ["finding"]],
  ["recovered", [...UNDECIDED, "refusal", "intent", ...CLOSED]],
]);

const STATE_AFTER = new Map<string, IntentState>([
  ["notice", "NOT_RELEASED"],
  ["trust-record", "FINALIZED"],
  ["resolution", "RESOLVED"],
  ["recovered", "RESOLVED"],
]);

/** Takes the lines that a note names as explained. `shown` is where the transaction stood, if its documents are there. */
export function explainErasure(note: ErasureContent, shown: Standing | undefined, scratch: Scratch): void {
  const ranks = note.erased.map(({ kind, hash }) => scratch.explainErased(kind, hash));
  if (shown) {
    ensure(
      ranks.every((rank) => rank === undefined),
      "the erasure names erased lines, although its transaction's documents are there",
    );
    ensure(
      note.executionStatus === shown.executionStatus && note.state === shown.state,
      "the erasure states another outcome than its transaction's documents",
    );
    return;
  }
  ensure(
    ranks.every((rank, index) => rank !== undefined && rank > (ranks[index - 1] ?? 0)),
    "the erasure does not name earlier erased lines, each once and in log order",
  );
  ensureOneLifecycle(note);
}

function ensureOneLifecycle(note: ErasureContent): void {
  let last = START;
  let state: IntentState | undefined;
  for (const { kind } of note.erased) {
    ensure(
      MAY_FOLLOW.get(kind)?.includes(last),
      `the erased lines are not one transaction's: ${quoted(kind)} cannot follow ${last}`,
    );
    last = kind;
    state = STATE_AFTER.get(kind) ?? state;
  }
  const isRefused = last === "refusal";
  ensure(isRefused || CLOSED.includes(last), `the erased lines end with ${last}, so the transaction was not settled`);
  const neverSent = isRefused || last === "notice";
  ensure(
    note.state === state &&
      isRefused === (note.refusalCode !== undefined) &&
      (neverSent ? note.executionStatus === "NOT_EXECUTED" : hasOutcome(note)),
    `the erasure's state and status do not fit erased lines that end with ${last}`,
  );
}

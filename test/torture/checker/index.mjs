/**
 * The judge of every fault test. It compares three accounts of one run: the target's own ledger, every answer that
 * a caller was given, and the audited export.
 */
import { audit } from "../../../dist/audit/index.js";
import { nothingLost, retries, settles, truthful } from "./answers.mjs";
import { readEvidence } from "./evidence.mjs";
import { approvals, atMostOnce, bound, failClosed, groupBy, intentFirst, limits, twins } from "./releases.mjs";

const PROMISES = {
  "at most once": [atMostOnce],
  "intent first": [intentFirst],
  bound: [bound],
  truthful: [truthful],
  "safe to retry": [retries, twins],
  "fail closed": [failClosed],
  "nothing lost": [nothingLost],
  verifiable: [({ report }) => (report.valid ? [] : [[undefined, describeFailure(report.failure)]])],
  settles: [settles],
  approvals: [approvals],
  limits: [limits],
};

/**
 * One release, as the target received it. It never deduplicates.
 * @typedef {object} Release
 * @property {{ transaction: object, authorization: object }} body
 * @property {"EXECUTED" | "FAILED" | "PENDING" | "REFUSED"} outcome What it did in the end, whatever it answered.
 *   `REFUSED`: it did nothing, and did not say `FAILED`.
 * @property {number} at When it arrived, in milliseconds on the database's clock.
 * @property {boolean} [answersProbes] A probe would have learnt the outcome by the end.
 * @property {boolean} [intentCommitted] Whether its sender had the intent's commit acknowledged, if that is known.
 * @property {boolean} [pastDeadline] Whether it left after its release deadline, if that is known.
 * @property {boolean} [excused] It repeats what a restore lost, beyond all that its sender remembered.
 */

/**
 * One request to a gateway, or one webhook's `data` as its `answer`.
 * @typedef {object} Call
 * @property {object} [request] The body, if it was to execute an action.
 * @property {string} [caller]
 * @property {object} [answer] The body. Absent if none came.
 * @property {boolean} [calm] No fault was under way, so a retry must get its transaction's answer.
 * @property {boolean} [held] It said `stored: false`, and that process lived until the database was back.
 */

/**
 * Call it once faults have stopped and the gateways have had time to settle.
 * @param {object} run
 * @param {string} run.dir An export, made last.
 * @param {{ keyId?: string, pem: string }[]} run.keys The deployment's first key.
 * @param {Release[]} run.ledger
 * @param {Call[]} run.calls
 * @param {string[]} run.attention The ids on the operators' list.
 * @param {object[]} [run.present] Transactions' answers or timelines, read when nothing changed any more.
 * @param {string[]} [run.checkpoints] Signed notes that were seen on the way.
 * @param {number} [run.calmAt] A request for approval that expired before this must have ended.
 * @param {number} [run.slackMs] How far clocks may have disagreed.
 * @param {Set<string>} [run.lost] The ids that changed after a backup that was then restored.
 * @returns {Promise<{ promise: string, id?: string, detail: string }[]>} The broken promises.
 */
export async function check(run) {
  const { dir, keys, attention, present = [], checkpoints = [], calmAt, slackMs = 0, lost = new Set() } = run;
  const evidence = readEvidence(dir);
  const ledger = run.ledger.map((release) => ({ ...release, id: release.body.transaction.businessTransactionId }));
  const calls = [...run.calls, ...present.map((answer) => ({ answer }))].map((call) => {
    return { ...call, id: (call.request ?? call.answer)?.businessTransactionId };
  });
  const facts = {
    ...evidence,
    ...{ ledger, attention, present, checkpoints, calmAt, slackMs, lost },
    report: await audit({ dir, keys }),
    received: groupBy(ledger, ({ id }) => id),
    calls: groupBy(calls, ({ id }) => id),
    told: calls.filter(({ id, answer }) => answer?.executionStatus && !lost.has(id)),
    // Whatever let a release through had happened `by` then.
    releases: ledger
      .map((release) => ({ ...release, history: evidence.histories.get(release.id), by: release.at + slackMs }))
      .filter(({ id, history }) => history?.intent && !lost.has(id)),
  };
  return Object.entries(PROMISES).flatMap(([promise, checks]) =>
    checks.flatMap((each) => [...each(facts)]).map(([id, detail]) => ({ promise, id, detail })),
  );
}

export function describeBroken({ promise, id, detail }) {
  return `${promise}: ${id === undefined ? "" : `${id}: `}${detail}`;
}

function describeFailure({ line, reason }) {
  return `the audit fails at line ${line}: ${reason}`;
}

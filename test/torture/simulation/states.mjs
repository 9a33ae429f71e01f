/** The corners of the product that a simulation must reach to have shown anything. */

const each = (prefix, names) => names.split(" ").map((name) => `${prefix} ${name}`);

export const ALL_STATES = [
  ...each("state", "PREPARED RELEASED FINALIZED ERRORED RESOLVED NOT_RELEASED"),
  ...each("status", "EXECUTED FAILED NOT_EXECUTED PENDING UNKNOWN"),
  ...each("code", "POLICY_DENIED LIMIT_EXCEEDED DUPLICATE_SUSPECTED TARGET_BUSY TRANSACTION_ID_REUSED PAUSED"),
  ...each("code", "APPROVAL_REJECTED APPROVAL_EXPIRED APPROVAL_STALE APPROVAL_WITHDRAWN APPROVAL_INVALID"),
  ...each("code", "SIGNING_UNAVAILABLE EXECUTION_INTENT_UNAVAILABLE SIGNAL_UNAVAILABLE EXECUTION_RECORD_INCOMPLETE"),
  ...each("answer", "unstored contradicted"),
  ...each("record", "INLINE REPAIRED RECONCILED"),
  ...each("notice", "DEADLINE_PASSED CALL_BROKE NOT_RELEASED"),
  ...each("finding", "PROBE LATE_ANSWER PERSON"),
  ...each("limit", "budget order-total count all"),
  ...each("release", "approved repeated"),
  ...each("document", "resolution acknowledgement pause proposal recovered restoration"),
];

export function statesIn(calls, lines) {
  const seen = [];
  for (const { answer = {} } of calls) {
    seen.push(`state ${answer.state}`, `status ${answer.executionStatus}`, `code ${answer.code}`);
    if (answer.stored === false) seen.push("answer unstored");
    if (answer.contradicted) seen.push("answer contradicted");
  }
  for (const { kind, document = {}, decision } of lines) {
    seen.push(`document ${kind}`, `${kind} ${document.event ?? document.source}`);
    seen.push(`record ${document.execution?.finalizationMode}`, `limit ${document.limit}`);
    if (decision?.approvals.length > 0) seen.push("release approved");
    if (decision?.repeatOf) seen.push("release repeated");
  }
  const reached = new Set(seen);
  return Object.fromEntries(ALL_STATES.filter((state) => reached.has(state)).map((state) => [state, 1]));
}

/** What the target received, held against the evidence. Each function yields `[id, what is wrong]`. */
import { isDeepStrictEqual } from "node:util";
import { hashOf } from "../../../dist/evidence/canonical.js";
import { isNothing } from "./evidence.mjs";

export function* atMostOnce({ ledger }) {
  const seen = new Set();
  for (const { id, excused } of ledger) {
    if (seen.has(id) && !excused) yield [id, "the target received it again"];
    seen.add(id);
  }
}

export function* intentFirst({ ledger, histories, lost }) {
  for (const { id, body, intentCommitted } of ledger) {
    if (intentCommitted === false) yield [id, "it was sent before its intent's commit was acknowledged"];
    if (lost.has(id) || histories.get(id)?.intent?.authorizationId === body.authorization.payload.authorizationId) {
      continue;
    }
    yield [id, "the target received it, and the export has no intent for that authorization"];
  }
}

export function* bound({ releases }) {
  for (const { id, body, history } of releases) {
    const { intent, transaction, authorization } = history;
    if (!isDeepStrictEqual(body.transaction, transaction)) yield [id, "what was sent is not what was decided"];
    if (hashOf(body.transaction) !== intent.businessTransactionHash) yield [id, "what was sent is not what was signed"];
    if (authorization && !isDeepStrictEqual(body.authorization, authorization)) {
      yield [id, "the authorization that was sent is not the logged one"];
    }
  }
}

/** The audit decides each intent again under its policy. These are the other reasons to release nothing. */
export function* failClosed({ releases, pauses }) {
  for (const { id, body, history, by, pastDeadline } of releases) {
    const { actions, callers, decision, index } = history.intent;
    const { action } = body.transaction;
    if (pastDeadline) yield [id, "it was sent after its release deadline"];
    if (!callers[history.caller]?.actions.some((name) => name === action || name === "*")) {
      yield [id, `${history.caller} might not invoke ${action} then`];
    }
    const fetched = Object.entries(actions[action].signals).filter(([, { source }]) => source);
    for (const [name] of fetched) {
      if (decision.signalOrigins[name]?.from !== "SOURCE") yield [id, `the signal ${name} was not fetched`];
    }
    const relevant = pauses.filter((pause) => (pause.action ?? action) === action);
    // A resumption takes effect before it is signed, and so may be logged after what it let through.
    const resumed = relevant.some((each) => each.index > index && !each.paused && Date.parse(each.createdAt) <= by);
    if (relevant.findLast((pause) => pause.index < index)?.paused && !resumed) yield [id, "its action was paused"];
  }
}

export function* approvals({ releases }) {
  const spent = new Set();
  for (const { id, body, history } of releases) {
    const { actions, callers, decision } = history.intent;
    const rule = actions[body.transaction.action].policy.rules.find((each) => each.id === decision.rule);
    const approvers = new Set();
    for (const { statement, proof } of decision.approvals) {
      const signature = proof.value ?? proof.signature;
      if (spent.has(signature)) yield [id, `the approval of ${statement.approver} was spent twice`];
      spent.add(signature);
      const { approver, verdict, businessTransactionHash } = statement;
      const entitled = approver !== history.caller && callers[approver]?.roles.includes(rule?.approvers?.role);
      if (entitled && verdict === "APPROVE" && businessTransactionHash === hashOf(body.transaction)) {
        approvers.add(approver);
      }
    }
    const needed = rule?.outcome === "allow" ? 0 : (rule?.approvers?.count ?? 1);
    if (approvers.size < needed) yield [id, `it was sent with ${approvers.size} of ${needed} approvals`];
  }
}

export function* twins({ releases, histories, slackMs }) {
  const byTarget = groupBy(histories.values(), ({ transaction }) => normal(transaction?.target ?? ""));
  for (const { id, history, by } of releases) {
    const { intent, transaction } = history;
    const { duplicates } = intent.actions[transaction.action];
    if (duplicates === "off") continue;
    const groupOf = ({ action }) => intent.actions[action]?.duplicates.group ?? action;

    for (const other of byTarget.get(normal(transaction.target))) {
      if (other === history || groupOf(other.transaction) !== groupOf(transaction) || wasFreed(other, by)) continue;
      const answered = other.claims.some(({ kind, at }) => isAnswer(kind) && at <= by);
      if (other.intent?.index < intent.index && !answered) yield [id, `it was sent while ${other.id} had no answer`];

      const holds = other.intent || other.refusal?.code === "APPROVAL_REJECTED";
      const inWindow = other.claims[0]?.at - slackMs > by - duplicates.windowMs;
      const same = (name) => isDeepStrictEqual(other.transaction.parameters[name], transaction.parameters[name]);
      if (!holds || !inWindow || other.arrival > history.arrival || !(duplicates.match ?? []).every(same)) continue;
      const named = histories.get(intent.decision.repeatOf);
      if (!(named?.arrival >= other.arrival)) yield [id, `it slipped through as a twin of ${other.id}`];
    }
  }
}

export function* limits({ releases, histories, slackMs }) {
  const admitted = [...histories.values()].filter(({ intent }) => intent);
  const groupings = new Map();
  for (const { id, history, by } of releases) {
    const { policy } = history.intent.actions[history.transaction.action];
    for (const limit of policy.limits ?? []) {
      const keyOf = (each) => `${each.intent.policyName} ${limit.per && evaluate(limit.per, each)}`;
      const amountOf = (each) => evaluate(limit.sum ?? 1, each);
      if (!groupings.has(limit.per)) groupings.set(limit.per, groupBy(admitted, keyOf));
      const from = limit.window ? by - millisecondsOf(limit.window) + slackMs : Number.NEGATIVE_INFINITY;

      let total = amountOf(history);
      for (const other of groupings.get(limit.per).get(keyOf(history))) {
        const earlier = other.intent.index < history.intent.index;
        if (earlier && !wasFreed(other, by) && other.claims[0].at > from) total += amountOf(other);
      }
      const max = evaluate(limit.max, history);
      if (total > max) yield [id, `it took the limit ${limit.id} to ${total}, past ${max}`];
    }
  }
}

const normal = (target) => target.trim().toLowerCase();
const isAnswer = (kind) => ["trust-record", "resolution", "recovered"].includes(kind);

/** Whether, by that time, something had said that it moved no money. A rejection still makes twins. */
function wasFreed({ claims }, by) {
  return claims.some(({ kind, status, at }) => kind !== "refusal" && isNothing(status) && at <= by);
}

/** Fault tests keep their limits to numbers and plain paths, such as `parameters.amount`. */
function evaluate(expression, { transaction, intent: { decision } }) {
  if (typeof expression === "number") return expression;
  const scope = { ...decision, parameters: transaction.parameters, target: normal(transaction.target) };
  const value = expression.split(".").reduce((parent, name) => parent?.[name], scope);
  if (value === undefined) throw new Error(`The checker cannot evaluate ${expression}.`);
  return value;
}

function millisecondsOf(duration) {
  const [, count, unit] = duration.match(/^(\d+)(\w+)$/);
  return count * { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 }[unit];
}

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Step one of the path: may this caller ask for this, what are the facts, and what does the policy say? */
import { GatewayError } from "../../api/errors.js";
import { hashOf, type JsonObject } from "../../evidence/canonical.js";
import type { Decision, SignalOrigin, Transaction } from "../../evidence/documents.js";
import type { Caller } from "../../evidence/governance-documents.js";
import type { Action, PolicyInput, Ruling } from "../../policy/types.js";
import { mayInvoke, stillKnown } from "../access.js";
import type { Context } from "../context.js";
import type { GovernanceState } from "../governance/state.js";
import { iso } from "../timing/database-time.js";
import { targetKeyOf } from "../transactions/documents.js";
import type { Guard } from "./admission.js";
import { type Demand, demandOf } from "./limits.js";
import { fetchSignals } from "./signals.js";

export interface Submission {
  callerName: string;
  transaction: Transaction;
  claimedSignals: JsonObject;
  repeatOf?: string;
}

export interface Judgement {
  caller: Caller;
  action: Action;
  ruling: Ruling;
  decision: Decision;
  signalsHash: string;
  targetKey: string;
  guard?: Guard;
  demand: Demand;
  governanceVersion: number;
  /** When the oldest fetched signal is past its `maxAge`, on the monotonic clock. */
  signalsFreshUntil: number;
}

export async function judge(
  context: Context,
  submission: Submission,
  { despitePause = false } = {},
): Promise<Judgement> {
  const { state } = context.governance;
  const { version: governanceVersion, revision, stagedRevision } = state;
  const { transaction, claimedSignals, repeatOf } = submission;
  const { target, parameters } = transaction;

  const caller = stillKnown(context, submission.callerName);
  const action = mayInvoke(caller, transaction.action) ? revision?.actions.get(transaction.action) : undefined;
  if (!revision || !action) {
    const message = `${caller.name} may not invoke ${transaction.action}, or there is no such action.`;
    throw new GatewayError("CAPABILITY_NOT_ALLOWED", message);
  }
  const fault = action.requestFault({ target, parameters, signals: claimedSignals });
  if (fault) throw new GatewayError("INVALID_REQUEST", fault);
  const pause = pauseOn(context, action);
  if (pause && !despitePause) throw new GatewayError("PAUSED", pause);

  const fetched = await fetchSignals(context, action, transaction);
  const signals = { ...claimedSignals, ...fetched.values };
  const claims = Object.keys(claimedSignals).map((name): [string, SignalOrigin] => [name, { from: "CALLER" }]);

  const now = context.time.now();
  const input: PolicyInput = {
    target,
    parameters,
    signals,
    caller: { id: caller.name, tenant: caller.tenant },
    now,
    repeatOf,
  };
  const ruling = action.decide(input);
  const targetKey = targetKeyOf(target);
  return {
    caller,
    action,
    ruling,
    decision: {
      revisionHash: revision.hash,
      policyName: action.definition.policy.name,
      policyVersion: action.definition.policy.version,
      policyContentHash: action.policyContentHash,
      rule: ruling.rule,
      caller: input.caller,
      signals,
      signalOrigins: { ...Object.fromEntries(claims), ...fetched.origins },
      repeatOf,
      approvals: [],
      decidedAt: iso(now),
    },
    signalsHash: hashOf(signals),
    targetKey,
    guard: guardOf(state, action, targetKey, input),
    demand: demandOf(action, stagedRevision, targetKey, input),
    governanceVersion,
    signalsFreshUntil: fetched.freshUntil,
  };
}

/** Why nothing new may be released for this action just now. */
export function pauseOn({ restoreGuard, governance }: Context, action: Action): string | undefined {
  return restoreGuard.fault ?? governance.state.pauseReason(action.name);
}

function guardOf(state: GovernanceState, action: Action, targetKey: string, input: PolicyInput): Guard | undefined {
  const { duplicates } = action.definition;
  if (duplicates === "off") return undefined;
  const { windowMs, match } = duplicates;
  const actions = state.peersOf(action.name);
  return { targetKey, actions, windowMs, match, parameters: input.parameters, repeatOf: input.repeatOf };
}

/** Questions for policy authors. Neither releases nor reserves anything. */
import { GatewayError, storeUnavailable } from "../../api/errors.js";
import type { DryRunRequest } from "../../api/requests.js";
import type { DryRunAnswer } from "../../api/views.js";
import type { Caller, Definition } from "../../evidence/governance-documents.js";
import type { Action, Ruling } from "../../policy/types.js";
import type { Context } from "../context.js";
import { Revision } from "../governance/state.js";
import { applicationOf, groundsOf, targetBusy } from "../path/application.js";
import { judge, pauseOn } from "../path/judge.js";
import { iso } from "../timing/database-time.js";
import { claimedSignals, decisionOf } from "../transactions/documents.js";
import { everyTransaction, policyInputOf } from "./queries.js";

/** What would happen to this request if it were sent now, under an unused id. */
export async function dryRun(context: Context, caller: Caller, request: DryRunRequest): Promise<DryRunAnswer> {
  await context.governance.refresh();
  const application = applicationOf(caller.name, { ...request, businessTransactionId: context.random.uuid() });
  const judgement = await judge(context, application, { despitePause: true });
  const { action, ruling, decision, guard, demand, governanceVersion } = judgement;
  const candidate = { id: application.id, governanceVersion, guard, draws: demand.draws, bytes: 0 };
  const admission = await context.commits.admit(candidate).catch(storeUnavailable);
  if (admission.verdict === "OUTDATED") return dryRun(context, caller, request);

  const pause = pauseOn(context, action);
  const error = pause
    ? new GatewayError("PAUSED", pause)
    : admission.verdict === "BUSY" && targetBusy(caller, admission.holder);
  const refusable = admission.verdict === "TWIN" || admission.verdict === "OVER_LIMIT" ? admission : undefined;
  const { code, reason } =
    groundsOf(judgement, refusable) ?? (error ? { code: error.code, reason: error.message } : {});
  return {
    outcome: ruling.outcome,
    rule: ruling.rule,
    policy: { name: decision.policyName, version: decision.policyVersion },
    signals: decision.signals,
    approvers: ruling.outcome === "require-approval" ? { role: ruling.role, count: ruling.count } : undefined,
    code,
    reason,
  };
}

export interface Ruled {
  /** `invalid`: the draft has no such action, or its schema refuses the request. */
  outcome: Ruling["outcome"] | "invalid";
  rule: string | null;
  approvers?: { role: string; count: number };
  reason?: string;
}

export interface ChangedDecision {
  businessTransactionId: string;
  action: string;
  target: string;
  decidedAt: string;
  was: Ruled;
  would: Ruled;
}

/** Decides the past again by a draft's rules, with the signals and the time of each request. Limits play no part. */
export async function* replay(
  context: Context,
  draft: Definition,
  filter: { action?: string; createdFrom?: number } = {},
): AsyncGenerator<{ replayed: number; changed: ChangedDecision[] }> {
  const { actions } = new Revision(draft);
  let revisions = new Map<string, Revision>();
  for await (const page of everyTransaction(context, filter)) {
    const decided = page.flatMap((stored) => {
      const decision = decisionOf(stored);
      return decision ? [{ stored, decision }] : [];
    });
    if (decided.some(({ decision }) => !revisions.has(decision.revisionHash))) revisions = await everyRevision(context);
    const changed = decided.flatMap(({ stored, decision }): ChangedDecision[] => {
      const input = policyInputOf(stored);
      const action = actions.get(stored.action);
      const fault = action
        ? action.requestFault({ ...input, signals: claimedSignals(decision) })
        : "There is no such action.";
      const would: Ruled =
        fault || !action ? { outcome: "invalid", rule: null, reason: fault } : ruledBy(action.decide(input));
      // A refusal by the guard or a limit does not say what the rule's outcome was. The revision of that time does.
      const actionThen = revisions.get(decision.revisionHash)?.actions.get(stored.action) as Action;
      const was = ruledBy(actionThen.decide(input));
      const gist = ({ outcome, approvers }: Ruled): string => `${outcome} ${approvers?.count} ${approvers?.role}`;
      if (gist(was) === gist(would)) return [];
      return [
        {
          businessTransactionId: stored.id,
          action: stored.action,
          target: stored.target,
          decidedAt: iso(input.now),
          was,
          would,
        },
      ];
    });
    yield { replayed: decided.length, changed };
  }
}

function ruledBy(ruling: Ruling): Ruled {
  if (ruling.outcome !== "require-approval") return ruling;
  return { outcome: ruling.outcome, rule: ruling.rule, approvers: { role: ruling.role, count: ruling.count } };
}

async function everyRevision({ store }: Context): Promise<Map<string, Revision>> {
  const { entries } = await store.governance.read(0);
  const revisions = entries.flatMap((entry) =>
    entry.kind === "revision" ? new Revision(entry.content.definition) : [],
  );
  return new Map(revisions.map((revision) => [revision.hash, revision]));
}

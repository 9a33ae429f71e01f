/** The path of an action, top to bottom: judge, sign, commit one, send, commit two. */
import { GatewayError } from "../api/errors.js";
import type { ExecuteRequest } from "../api/requests.js";
import type { TransactionAnswer } from "../api/views.js";
import type { Authorization } from "../evidence/documents.js";
import { type EnvelopeRules, envelopeFault } from "../evidence/envelope.js";
import type { Caller } from "../evidence/governance-documents.js";
import type { Draft } from "../evidence/seal.js";
import { spendApprovals } from "./approvals/standing.js";
import type { Context } from "./context.js";
import { type Application, applicationOf, claim, refusalFor, targetBusy } from "./path/application.js";
import { approvalRequest, signRelease } from "./path/authorize.js";
import { type Judgement, judge } from "./path/judge.js";
import { recordLateAnswer, recordOutcome } from "./path/outcomes.js";
import { answerRetry, loadRetried } from "./path/retries.js";
import type { Connector, ReleaseOutcome } from "./ports/connector.js";
import type { StoredTransaction } from "./ports/store.js";
import { answerOf } from "./reading/answers.js";
import { orderFor, releaseOf } from "./transactions/documents.js";

/** Each new judgement follows a change of governance, and those are rare. */
const MAX_JUDGEMENTS = 8;
const NO_RETRY_CAN_BE_READ = ["EXECUTION_INTENT_UNAVAILABLE", "UNAUTHENTICATED"];

export async function execute(context: Context, caller: Caller, request: ExecuteRequest): Promise<TransactionAnswer> {
  const application = applicationOf(caller.name, request);
  const { version } = context.governance.state;
  try {
    const answer = await context.background.track(act(context, application));
    if (answer) return answer;
  } catch (error) {
    if (!(error instanceof GatewayError) || NO_RETRY_CAN_BE_READ.includes(error.code)) throw error;
    // A retry gets its transaction's answer, whatever has changed or broken since the first attempt.
    if (!(await loadRetried(context, application.id))) {
      // Nor is a request turned away by a pause or a schema that was changed a moment ago, on another node.
      await context.governance.refresh().catch(() => undefined);
      if (context.governance.state.version === version) throw error;
      return execute(context, caller, request);
    }
  }
  return answerRetry(context, caller, application);
}

/** Undefined if the id is taken. An approved request comes this way again, from the top. */
export async function act(context: Context, application: Application): Promise<TransactionAnswer | undefined> {
  for (let judgements = 0; judgements < MAX_JUDGEMENTS; judgements++) {
    // 1. Check the caller and the request, gather signals, evaluate the policy.
    const judgement = spendApprovals(context, await judge(context, application), application.waiting);
    const { ruling, demand } = judgement;
    const connector = ruling.outcome === "allow" && !demand.fault ? connectorFor(context, judgement) : undefined;

    // 2. Sign what is about to be stored: an authorization and an intent, a request for approval, or a refusal.
    const documents = connector
      ? await signRelease(context, application, judgement, connector)
      : await (ruling.outcome === "require-approval" && !demand.fault
          ? approvalRequest(context, application, judgement, ruling)
          : refusalFor(context, application, judgement));

    // 3. Commit one. Our deadline starts before it, so that it passes before the stored one does.
    const startedAt = context.clock.monotonic();
    const verified = connector && context.notary.verifyAside(documents[0] as Draft);
    let admission = await claim(context, application, judgement, documents, connector);
    if (admission.verdict === "TWIN" || admission.verdict === "OVER_LIMIT") {
      const refusal = await refusalFor(context, application, judgement, admission);
      admission = await claim(context, application, judgement, refusal);
    }
    if (admission.verdict === "TAKEN") return undefined;
    if (admission.verdict === "BUSY") throw targetBusy(judgement.caller, admission.holder);
    if (admission.verdict !== "ADMITTED") {
      await context.governance.refresh();
      continue;
    }
    const { stored } = admission;
    if (!connector || !verified || stored.state !== "PREPARED") return answerOf(context, stored);

    // 4. The intent is durable, and only this call was told so. Nothing else ever sends it.
    const deadline = startedAt + connector.timeoutMs;
    const outcome = await send(context, application, judgement, stored, connector, {
      deadline,
      isSignedBy: await verified,
    });

    // 5. Sign the record, and commit two.
    const answer = await recordOutcome(context, stored, outcome, "RELEASE");
    if (outcome.status === "UNKNOWN" && outcome.late) recordLateAnswer(context, stored, outcome.late);
    return answer;
  }
  throw new GatewayError(
    "EXECUTION_INTENT_UNAVAILABLE",
    "The rules keep changing just now. Nothing was executed by this request.",
  );
}

function connectorFor({ connectors, breakers }: Context, { action }: Judgement): Connector {
  const name = action.definition.connector;
  const connector = connectors.get(name);
  if (connector && !breakers.get(name)?.refuses) return connector;
  const why = connector ? "has stopped answering" : "is not configured on this node";
  throw new GatewayError(
    "CONNECTOR_UNAVAILABLE",
    `The connector ${name} ${why}. Nothing was executed by this request.`,
  );
}

async function send(
  context: Context,
  { transaction }: Application,
  { signalsFreshUntil }: Judgement,
  stored: StoredTransaction,
  connector: Connector,
  { deadline, isSignedBy }: { deadline: number } & Pick<EnvelopeRules, "isSignedBy">,
): Promise<ReleaseOutcome> {
  const { clock, time } = context;
  const authorization = releaseOf(stored)?.authorization as Authorization;
  const fault = envelopeFault(authorization, transaction, {
    isSignedBy,
    now: time.now(),
    maxLifetimeMs: context.authorizationTtlMs,
  });
  if (fault) return { status: "NOT_EXECUTED", reason: `The authorization failed its own check: ${fault}.` };

  // Asked in the transport's last hook, since connecting takes time, and a process can be stopped for hours.
  const objection = (): string | undefined => {
    if (clock.monotonic() >= deadline) return "The release deadline passed before it could be sent.";
    if (clock.monotonic() >= signalsFreshUntil) return "A signal passed its maxAge before it could be sent.";
    if (time.now() >= Date.parse(authorization.payload.expiresAt)) return "The authorization expired unsent.";
    return undefined;
  };
  const order = orderFor(context.origin, transaction, authorization);
  const outcome = await connector.release(order, { timeoutMs: connector.timeoutMs, objection });
  if (outcome.status !== "NOT_EXECUTED") {
    context.breakers.get(stored.connector as string)?.sawRelease(outcome.status !== "UNKNOWN");
  }
  return outcome;
}

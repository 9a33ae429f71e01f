/** The path of an action, top to bottom: judge, sign, commit one, send, commit two. */
import { GatewayError } from "../api/errors.js";
import type { ExecuteRequest } from "../api/requests.js";
import type { TransactionAnswer } from "../api/views.js";
import type { Authorization } from "../evidence/documents.js";
import type { Caller } from "../evidence/governance-documents.js";
import { published } from "../evidence/seal.js";
import { spendApprovals } from "./approvals/standing.js";
import type { Context } from "./context.js";
import { type Application, applicationOf, claim, type Refusable, refusalFor, targetBusy } from "./path/application.js";
import { approvalRequest, signRelease } from "./path/authorize.js";
import { type Judgement, judge } from "./path/judge.js";
import { recordLateAnswer, recordOutcome } from "./path/outcomes.js";
import { answerRetry, loadRetried } from "./path/retries.js";
import type { Connector, ReleaseOutcome } from "./ports/connector.js";
import { answerOf } from "./reading/answers.js";
import type { Admission } from "./transactions/commits.js";
import { orderFor } from "./transactions/documents.js";

/** Each new judgement follows a change of governance, and those are rare. */
const MAX_JUDGEMENTS = 8;
const NO_RETRY_CAN_BE_READ = ["EXECUTION_INTENT_UNAVAILABLE", "UNAUTHENTICATED"];

/** An answer, or why there is none: the id is in use, or the request must be judged again. */
type Ending = TransactionAnswer | "TAKEN" | "OUTDATED";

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
    await context.pacer.turn();
    // 1. Check the caller and the request, gather signals, evaluate the policy.
    const judgement = spendApprovals(context, await judge(context, application), application.waiting);
    const allowed = judgement.ruling.outcome === "allow" && !judgement.demand.fault;
    const ending = await (allowed ? release : withhold)(context, application, judgement);
    if (ending === "TAKEN") return undefined;
    if (ending !== "OUTDATED") return ending;
    await context.governance.refresh();
  }
  throw new GatewayError(
    "EXECUTION_INTENT_UNAVAILABLE",
    "The rules keep changing just now. Nothing was executed by this request.",
  );
}

async function release(context: Context, application: Application, judgement: Judgement): Promise<Ending> {
  const connector = connectorFor(context, judgement);

  // 2. Sign the authorization and the intent.
  const documents = await signRelease(context, application, judgement, connector);
  const authorization = published(documents[0]) as Authorization;

  // 3. Commit one, and check the authorization. Our deadline starts first, so that it passes before the stored one does.
  const deadline = context.clock.monotonic() + connector.timeoutMs;
  const [admission, fault] = await Promise.all([
    claim(context, application, judgement, documents, connector),
    context.notary.faultIn(authorization, application.transaction),
  ]);
  if (admission.verdict !== "ADMITTED") return endUnsent(context, application, judgement, admission);

  // 4. The intent is durable, and only this call was told so. Nothing else ever sends it.
  const { stored } = admission;
  const outcome: ReleaseOutcome = fault
    ? { status: "NOT_EXECUTED", reason: `The authorization failed its own check: ${fault}.` }
    : await send(context, application, judgement, authorization, connector, deadline);

  // 5. Sign the record, and commit two.
  await context.pacer.turn();
  const answer = await recordOutcome(context, stored, outcome, "RELEASE");
  if (outcome.status === "UNKNOWN" && outcome.late) recordLateAnswer(context, stored, outcome.late);
  return answer;
}

/** Stores a request for approval, or a refusal. */
async function withhold(
  context: Context,
  application: Application,
  judgement: Judgement,
  obstacle?: Refusable,
): Promise<Ending> {
  const { ruling, demand } = judgement;
  const documents = await (ruling.outcome === "require-approval" && !demand.fault && !obstacle
    ? approvalRequest(context, application, judgement, ruling)
    : refusalFor(context, application, judgement, obstacle));
  return endUnsent(context, application, judgement, await claim(context, application, judgement, documents));
}

async function endUnsent(
  context: Context,
  application: Application,
  judgement: Judgement,
  admission: Admission,
): Promise<Ending> {
  switch (admission.verdict) {
    case "ADMITTED":
      return answerOf(context, admission.stored);
    case "TWIN":
    case "OVER_LIMIT":
      return withhold(context, application, judgement, admission);
    case "BUSY":
      throw targetBusy(judgement.caller, admission.holder);
    case "TAKEN":
      return "TAKEN";
    default:
      return "OUTDATED";
  }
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
  { action, signalsFreshUntil }: Judgement,
  authorization: Authorization,
  connector: Connector,
  deadline: number,
): Promise<ReleaseOutcome> {
  const { clock, time } = context;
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
    context.breakers.get(action.definition.connector)?.sawRelease(outcome.status !== "UNKNOWN");
  }
  return outcome;
}

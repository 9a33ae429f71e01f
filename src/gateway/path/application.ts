/** Step three of the path: a request applies for its id, and is stored or told what stands in its way. */
import { GatewayError } from "../../api/errors.js";
import type { ExecuteRequest } from "../../api/requests.js";
import { canonical, sha256 } from "../../evidence/canonical.js";
import type { RefusalContent } from "../../evidence/documents.js";
import type { Caller } from "../../evidence/governance-documents.js";
import type { TransactionDocument } from "../../evidence/lifecycle.js";
import { draft } from "../../evidence/seal.js";
import { mayRead } from "../access.js";
import type { Context } from "../context.js";
import type { Connector } from "../ports/connector.js";
import type { Holder, StoredTransaction } from "../ports/store.js";
import { amend } from "../transactions/amend.js";
import type { Admission, Applicant } from "../transactions/commits.js";
import { entryOf, heading } from "../transactions/documents.js";
import { blank, changeOf, placed } from "../transactions/progress.js";
import { chargesFor, type Obstacle } from "./admission.js";
import type { Judgement, Submission } from "./judge.js";
import { documentsFor, type News } from "./outcomes.js";

export interface Application extends Submission {
  id: string;
  /** The transaction in canonical form, and its hash. */
  request: string;
  transactionHash: string;
  /** The stored request, when it has waited for approval. */
  waiting?: StoredTransaction;
}

export type Grounds = Pick<RefusalContent, "code" | "reason" | "limit" | "duplicateOf">;
export type Refusable = Extract<Obstacle, { verdict: "TWIN" | "OVER_LIMIT" }>;

export function applicationOf(callerName: string, sent: ExecuteRequest): Application {
  const { businessTransactionId: id, action, target, parameters, signals: claimedSignals = {}, repeatOf } = sent;
  const transaction = { businessTransactionId: id, action, target, parameters };
  const request = canonical(transaction);
  return { id, callerName, transaction, claimedSignals, repeatOf, request, transactionHash: sha256(request) };
}

/** Commit one. With a `connector`, the documents are a release: it reserves its limits and gets a deadline. */
export async function claim(
  context: Context,
  application: Application,
  { decision, action, targetKey, guard, demand, governanceVersion }: Judgement,
  documents: TransactionDocument[],
  connector?: Connector,
): Promise<Admission> {
  const { id, request, waiting } = application;
  const connectorName = action.definition.connector;
  const refused = documents[0]?.kind === "refusal";
  const expiresAt = waiting && entryOf(waiting, "approval-request")?.content.expiresAt;
  let written = false;
  const applicant: Applicant = {
    id,
    waiting,
    governanceVersion,
    notAfter: expiresAt === undefined ? undefined : Date.parse(expiresAt),
    guard: refused ? undefined : guard,
    draws: refused ? [] : demand.draws,
    bytes: request.length,
    mayGoOn: () => !context.restoreGuard.fault && (!connector || !!context.breakers.get(connectorName)?.lets()),
    change: (facts, seq) => {
      written = true;
      const before = waiting ?? blank(seq, facts.now, decision.caller, application, targetKey);
      const entries = placed(documents, waiting);
      if (!connector) return changeOf(context, before, { entries }, facts.now);
      const deadlineAt = facts.now + connector.timeoutMs;
      const charges = chargesFor(demand.draws, facts);
      return changeOf(context, before, { entries, connector: connectorName, deadlineAt, charges }, facts.now);
    },
  };

  try {
    return await context.commits.admit(applicant);
  } catch (cause) {
    const intent = documents.find(({ kind }) => kind === "intent");
    if (written && intent) {
      context.background.hold(() => disown(context, id, intent.hash), { businessTransactionId: id, sent: false });
    }
    throw intentUnavailable(cause);
  }
}

export function intentUnavailable(cause: unknown): GatewayError {
  const message = "The gateway cannot use its database just now. Nothing was executed by this request.";
  return new GatewayError("EXECUTION_INTENT_UNAVAILABLE", message, { cause });
}

/** Commit one reported an error, so nothing was sent. If it landed all the same, only this process can say so. */
async function disown(context: Context, id: string, intentHash: string): Promise<void> {
  // Taking the id's lock waits out a commit that is still on its way.
  await context.commits.admit({ id, governanceVersion: 0, draws: [], bytes: 0 });
  const stored = await context.commits.load(id);
  if (!stored || entryOf(stored, "intent")?.hash !== intentHash) return;
  const reason = "The intent's commit was not acknowledged, so it was never sent.";
  const news: News = { outcome: { status: "NOT_EXECUTED", reason }, source: "RELEASE", at: context.time.now() };
  await amend(context, stored, (current, standing, now) => ({
    documents: documentsFor(context, current, standing, news, now),
  }));
}

export function refusalFor(
  { notary, time }: Context,
  { id, transaction }: Application,
  judgement: Judgement,
  obstacle?: Refusable,
): Promise<TransactionDocument[]> {
  const { caller, decision } = judgement;
  const grounds = groundsOf(judgement, obstacle) as Grounds;
  const refusal = draft("refusal", { ...heading("refusal", id, time.now()), ...grounds, transaction, decision });
  return notary.signAll([refusal], notary.keyFor(caller.tenant));
}

export function groundsOf({ caller, ruling, demand }: Judgement, obstacle?: Refusable): Grounds | undefined {
  if (ruling.outcome === "deny") return { code: "POLICY_DENIED", reason: ruling.reason };
  if (demand.fault) return { code: "LIMIT_EXCEEDED", ...demand.fault };
  if (obstacle?.verdict === "OVER_LIMIT") {
    const { limit, amount, max = 0 } = obstacle.draw;
    const reason = `The limit ${limit} is ${max}, with ${Math.max(max - obstacle.used, 0)} left; this needs ${amount}.`;
    return { code: "LIMIT_EXCEEDED", reason, limit };
  }
  if (!obstacle) return undefined;
  const duplicateOf = visibleId(caller, obstacle.holder);
  const earlier = duplicateOf ? `transaction ${duplicateOf}` : "an earlier transaction";
  return {
    code: "DUPLICATE_SUSPECTED",
    reason: `This looks like a repeat of ${earlier} on the same target.`,
    duplicateOf,
  };
}

export function targetBusy(caller: Caller, holder: Holder): GatewayError {
  const busyWith = visibleId(caller, holder);
  const earlier = busyWith ? `Transaction ${busyWith}` : "An earlier transaction";
  return new GatewayError("TARGET_BUSY", `${earlier} on this target is not settled yet.`, { details: { busyWith } });
}

function visibleId(caller: Caller, holder: Holder): string | undefined {
  return mayRead(caller, holder) ? holder.id : undefined;
}

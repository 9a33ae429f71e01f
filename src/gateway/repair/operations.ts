/** What a person does about a transaction on the operators' list. None of it ever sends the action. */
import { GatewayError } from "../../api/errors.js";
import type { AcknowledgeRequest, CorrectRequest, ResolveRequest } from "../../api/requests.js";
import type { FinalizeAnswer, IntentView, ProbeAnswer, ResolveAnswer, TransactionAnswer } from "../../api/views.js";
import type { Caller } from "../../evidence/governance-documents.js";
import { isInFlight, isOpen, type Standing, takesFindings } from "../../evidence/lifecycle.js";
import { draft, published, type TrustRecord } from "../../evidence/seal.js";
import { loadFor, requireHuman, stillKnown } from "../access.js";
import type { Context } from "../context.js";
import type { StoredTransaction } from "../ports/store.js";
import { answerOf } from "../reading/answers.js";
import { loadIntent } from "../reading/queries.js";
import { intentViewOf } from "../reading/views.js";
import { iso } from "../timing/database-time.js";
import { amend } from "../transactions/amend.js";
import { entryOf, heading, type Release, releaseOf, standingOf } from "../transactions/documents.js";
import { probe, probeSubjectOf } from "./probes.js";

export async function finalize(context: Context, person: Caller, id: string): Promise<FinalizeAnswer> {
  requireHuman(person);
  let outcome = "FINALIZED" as FinalizeAnswer["outcome"];
  const stored = await amend(context, await loadIntent(context, person, id), (_current, { state }) => {
    if (state !== "RELEASED" && state !== "FINALIZED") {
      const message = `The intent is ${state}: no answer from the target was saved, so there is no record to build.`;
      throw new GatewayError("EXECUTION_INTENT_RESULT_NOT_RECORDED", message);
    }
    outcome = state === "RELEASED" ? "FINALIZED" : "ALREADY_FINALIZED";
    return { mustSign: state === "RELEASED" };
  });
  context.logger.info({ businessTransactionId: id, caller: person.name, outcome }, "execution_intent_finalized");
  const trustRecord = published(entryOf(stored, "trust-record")) as TrustRecord;
  return { outcome, ...(intentViewOf(stored, context.time.now()) as IntentView), trustRecord };
}

export async function resolve(
  context: Context,
  person: Caller,
  id: string,
  { resolution, note }: ResolveRequest,
): Promise<ResolveAnswer> {
  requireHuman(person);
  let outcome = "RESOLVED" as ResolveAnswer["outcome"];
  const stored = await amend(context, await loadIntent(context, person, id), (current, standing, now) => {
    requireOtherThanSubmitter(stillKnown(context, person.name), current);
    outcome = standing.state === "RESOLVED" ? "ALREADY_RESOLVED" : "RESOLVED";
    if (outcome === "ALREADY_RESOLVED") return {};
    const objection = objectionToResolving(current, standing, resolution, now);
    if (objection) throw new GatewayError("EXECUTION_INTENT_NOT_RESOLVABLE", objection);
    const intentHash = (releaseOf(current) as Release).intent.hash;
    const content = { ...heading("resolution", id, now), intentHash, resolution, note, resolvedBy: person.name };
    return { documents: [draft("resolution", content)] };
  });
  const view = intentViewOf(stored, context.time.now()) as IntentView;
  const fields = { businessTransactionId: id, caller: person.name, resolution: view.status.resolution, outcome };
  context.logger.info(fields, "execution_intent_resolved");
  return { outcome, ...view };
}

function objectionToResolving(
  stored: StoredTransaction,
  standing: Standing,
  resolution: ResolveRequest["resolution"],
  now: number,
): string | undefined {
  if (standing.state === "RELEASED") return "The target's answer is saved. Finalize it instead.";
  if (!isOpen(standing)) return `The intent is already ${standing.state}.`;
  if (isInFlight(standing)) return `It is in flight until ${iso(stored.deadlineAt as number)}.`;
  const { expiresAt } = (releaseOf(stored) as Release).authorization.payload;
  if (resolution === "NOT_EXECUTED" && now < Date.parse(expiresAt)) {
    return `A receiver would still accept it. It can be resolved NOT_EXECUTED from ${expiresAt}.`;
  }
  return undefined;
}

export async function probeNow(context: Context, person: Caller, id: string): Promise<ProbeAnswer> {
  requireHuman(person);
  const before = await loadIntent(context, person, id);
  if (isInFlight(standingOf(before, context.time.now())))
    throw new GatewayError("WRONG_STATE", "It is still in flight.");
  if (!probeSubjectOf(context, before)) {
    const message = `The connector ${before.connector} has no probe for the destination to which this was sent.`;
    throw new GatewayError("WRONG_STATE", message);
  }
  const { outcome, stored } = await context.background.track(probe(context, before));
  return { ...answerOf(context, stored), probe: { status: outcome.status, reason: outcome.reason } };
}

export async function correct(
  context: Context,
  person: Caller,
  id: string,
  { status, note }: CorrectRequest,
): Promise<TransactionAnswer> {
  requireHuman(person);
  const stored = await amend(context, await loadFor(context, person, id), (current, standing, now) => {
    requireOtherThanSubmitter(stillKnown(context, person.name), current);
    if (!takesFindings(standing)) {
      const why = isOpen(standing)
        ? "It has no outcome yet: resolve it."
        : "It was refused, awaits approval or was erased.";
      throw new GatewayError("WRONG_STATE", `Only a recorded or resolved transaction can be corrected. ${why}`);
    }
    // A correction that is sent again adds nothing.
    const last = entryOf(current, "finding")?.content;
    if (last?.status === status && last.foundBy === person.name && last.note === note) return {};
    if (status !== "EXECUTED" && standing.state === "RESOLVED") requireExpiredAuthorization(current, now);
    const intentHash = entryOf(current, "intent")?.hash;
    const content = { ...heading("finding", id, now), intentHash, status, source: "PERSON" as const, note };
    return { documents: [draft("finding", { ...content, foundBy: person.name })] };
  });
  context.logger.info({ businessTransactionId: id, caller: person.name, status }, "execution_corrected");
  return answerOf(context, stored);
}

export async function acknowledge(
  context: Context,
  person: Caller,
  id: string,
  { note = "" }: AcknowledgeRequest,
): Promise<TransactionAnswer> {
  requireHuman(person);
  const stored = await amend(context, await loadFor(context, person, id), (current, { contradiction }, now) => {
    stillKnown(context, person.name);
    if (!contradiction && entryOf(current, "acknowledgement")) return {};
    if (!contradiction) throw new GatewayError("WRONG_STATE", "Nothing about it was contradicted.");
    const content = { ...heading("acknowledgement", id, now), findingHash: contradiction, note };
    return { documents: [draft("acknowledgement", { ...content, acknowledgedBy: person.name })] };
  });
  context.logger.info({ businessTransactionId: id, caller: person.name }, "contradiction_acknowledged");
  return answerOf(context, stored);
}

function requireOtherThanSubmitter(person: Caller, stored: StoredTransaction): void {
  if (person.name !== stored.caller) return;
  throw new GatewayError("FORBIDDEN", "Nobody resolves or corrects a transaction that they submitted.");
}

/** Or a correction would be a way round the wait that resolving NOT_EXECUTED has. */
function requireExpiredAuthorization(stored: StoredTransaction, now: number): void {
  const expiresAt = releaseOf(stored)?.authorization.payload.expiresAt;
  if (expiresAt === undefined || now >= Date.parse(expiresAt)) return;
  throw new GatewayError("WRONG_STATE", `A receiver would still accept it. It can be corrected from ${expiresAt}.`);
}

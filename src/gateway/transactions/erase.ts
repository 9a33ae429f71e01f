import { GatewayError } from "../../api/errors.js";
import { canonical, type JsonObject } from "../../evidence/canonical.js";
import type { Author, SettledStatus } from "../../evidence/documents.js";
import { isSettled } from "../../evidence/lifecycle.js";
import { draft } from "../../evidence/seal.js";
import type { Context } from "../context.js";
import { probeSubjectOf } from "../repair/probes.js";
import { iso } from "../timing/database-time.js";
import { amend } from "./amend.js";
import { heading, transactionOf } from "./documents.js";

export interface Erasure {
  /** False if it had been erased before. */
  isNew: boolean;
  /** The target was still being asked whether the status holds, and cannot be without the documents. */
  endedProbes: boolean;
}

/** Removes a settled transaction's documents, target and text. The log keeps their hashes, so every proof holds. */
export async function erase(context: Context, id: string, author: Author): Promise<Erasure> {
  const found = await context.commits.load(id);
  if (!found) throw new GatewayError("TRANSACTION_NOT_FOUND", `There is no transaction ${id}.`);
  const signed = await amend(context, found, () => ({ mustSign: true }));

  const result = { isNew: false, endedProbes: false };
  await amend(context, signed, (stored, standing, now) => {
    result.isNew = !standing.erased;
    result.endedProbes = stored.dueAt !== null && probeSubjectOf(context, stored) !== undefined;
    if (standing.erased) return {};
    if (!isSettled(standing) || stored.entries.some(({ signature }) => !signature)) {
      const status = standing.contradiction ? "contradicted" : standing.executionStatus;
      throw new GatewayError("WRONG_STATE", `Only a settled transaction can be erased, and ${id} is ${status}.`);
    }
    const erasure = draft("erasure", {
      ...heading("erasure", id, now),
      erased: stored.entries.map(({ kind, hash }) => ({ kind, hash })),
      state: standing.state,
      executionStatus: standing.executionStatus as SettledStatus,
      refusalCode: standing.refusalCode,
      settledAt: iso(standing.since),
      author,
    });
    const parameters = amountsIn(transactionOf(stored).parameters);
    const request = partialRequest(id, stored.action, parameters);
    return { documents: [erasure], remains: { target: "", request }, mustSign: true };
  });
  context.logger.info({ businessTransactionId: id, author }, "transaction_erased");
  return result;
}

/** `partial` tells the duplicate guard that a parameter which is not there might have been anything. */
export function partialRequest(id: string, action: string, parameters: JsonObject): string {
  return canonical({ businessTransactionId: id, action, target: "", parameters, partial: true });
}

/** Top-level numbers stay, so that a limit made later can still count the amount. */
function amountsIn(parameters: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(parameters).filter(([, value]) => typeof value === "number"));
}

/** What a team's code tells the kit, and how the kit makes sure that it said so. */
import { z } from "zod";
import type { TargetReport } from "../evidence/documents.js";

type Details = Omit<TargetReport, "watchUntil">;

/** `FAILED` means that the work did not happen and never will. In doubt, throw. */
export interface Outcome extends Details {
  status: "EXECUTED" | "FAILED" | "PENDING";
}

/** Finding nothing is no proof: the work may yet land. `fenced` is your word that it no longer can. */
export interface Fenced {
  status: "NOT_EXECUTED";
  fenced: true;
  reason?: string;
}

/** An outcome as it is stored and sent. */
export interface Report extends Details {
  status: Outcome["status"] | "NOT_EXECUTED";
}

const details = {
  providerReference: z.union([z.string(), z.number().transform(String)]).optional(),
  result: z.record(z.string(), z.json()).optional(),
  reason: z.string().optional(),
};
const outcome = z.object({ status: z.enum(["EXECUTED", "FAILED", "PENDING"]), ...details });
const fenced = z
  .object({
    status: z.literal("NOT_EXECUTED"),
    fenced: z.literal(true, "NOT_EXECUTED counts only with `fenced: true`, once the work can no longer happen"),
    reason: details.reason,
  })
  .transform(({ status, reason }) => ({ status, reason }));
const finding = z.discriminatedUnion("status", [outcome, fenced]);

function read(schema: z.ZodType<Report>, returned: unknown, source: string): Report {
  // Through JSON first, so that what is checked is what will be stored and sent. A null column counts as absent.
  const members = Object.entries(JSON.parse(JSON.stringify({ ...(returned as object) })));
  const parsed = schema.safeParse(Object.fromEntries(members.filter(([, value]) => value !== null)));
  if (!parsed.success) throw new TypeError(`${source} returned no outcome:\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

export function readOutcome(returned: unknown): Report {
  return read(outcome, returned, "The action's handler");
}

export function readFinding(returned: unknown): Report | undefined {
  return returned === undefined || returned === null ? undefined : read(finding, returned, "lookUp");
}

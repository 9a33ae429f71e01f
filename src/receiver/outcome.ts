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

const EXTRAS = {
  providerReference: z.union([z.string(), z.number().transform(String)]),
  result: z.record(z.string(), z.json()),
  reason: z.string(),
};
const outcome = z.object({ status: z.enum(["EXECUTED", "FAILED", "PENDING"]) });
const fenced = z.object({
  status: z.literal("NOT_EXECUTED"),
  fenced: z.literal(true, "NOT_EXECUTED counts only with `fenced: true`, once the work can no longer happen"),
});
const finding = z.discriminatedUnion("status", [outcome, fenced]);

type OnError = (error: unknown) => void;

/** Throws unless there is a status. The status stands; an extra that is odd is left out. */
function read(schema: z.ZodType<Report>, returned: unknown, source: string, onError: OnError): Report {
  const parsed = schema.safeParse(returned);
  if (!parsed.success) throw new TypeError(`${source} returned no outcome:\n${z.prettifyError(parsed.error)}`);
  const { status } = parsed.data;
  const extras = Object.entries(EXTRAS).flatMap(([name, extra]) => {
    try {
      const value = (returned as Record<string, unknown>)[name];
      // Through JSON first, so that what is checked is what will be stored and sent. A null column counts as absent.
      return value == null ? [] : [[name, extra.parse(JSON.parse(JSON.stringify(value)))]];
    } catch (cause) {
      onError(new TypeError(`${source} said ${status}, which stands, but its ${name} was left out`, { cause }));
      return [];
    }
  });
  return { status, ...Object.fromEntries(extras) };
}

export function readOutcome(returned: unknown, id: string, onError: OnError): Report {
  return read(outcome, returned, `The handler for ${id}`, onError);
}

export function readFinding(returned: unknown, id: string, onError: OnError): Report | undefined {
  return returned == null ? undefined : read(finding, returned, `lookUp for ${id}`, onError);
}

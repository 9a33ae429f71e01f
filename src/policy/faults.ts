import { closest, distance } from "fastest-levenshtein";
import { quoted } from "../evidence/format.js";

export type Path = (string | number)[];

/** Something wrong in a document, and the way to it from the document's root. */
export interface Fault {
  path: Path;
  message: string;
}

/** Paths start at the action's definition, so those in its policy start with "policy". */
export class DefinitionError extends Error {
  override readonly name = "DefinitionError";

  constructor(readonly faults: Fault[]) {
    super(faults.map(({ path, message }) => `${formatPath(path)}: ${message}`).join("\n"));
  }
}

/** Runs every job, so that an author sees all the faults at once, and throws them together. */
export function compileAll<Results extends unknown[]>(
  jobs: { [Index in keyof Results]: () => Results[Index] },
): Results {
  const faults: Fault[] = [];
  const results = jobs.map((job) => {
    try {
      return job();
    } catch (error) {
      if (!(error instanceof DefinitionError)) throw error;
      return faults.push(...error.faults);
    }
  });
  if (faults.length > 0) throw new DefinitionError(faults);
  return results as Results;
}

export function refuse(path: Path, message: string): never {
  throw new DefinitionError([{ path, message }]);
}

const LONGEST_NAME = 128;
const MOST_CHOICES_SHOWN = 20;

export function formatPath(path: Path): string {
  const steps = path.map((step) => {
    if (typeof step === "number") return `[${step}]`;
    return step.length <= LONGEST_NAME && /^[\w$:-]+$/.test(step) ? `.${step}` : `[${quoted(step)}]`;
  });
  return steps.join("").replace(/^\./, "");
}

/** The known name that `name` most likely stands for. */
export function likelyName(name: string, known: string[]): string | undefined {
  if (known.length === 0 || name.length > LONGEST_NAME) return undefined;
  const typed = name.toLowerCase();
  const lowered = known.map((candidate) => candidate.toLowerCase());
  const nearest = closest(typed, lowered);
  if (distance(typed, nearest) <= Math.max(2, typed.length / 3)) return known[lowered.indexOf(nearest)];
  if (typed.length <= 2) return undefined;
  return known[lowered.findIndex((candidate) => candidate.includes(typed) || typed.startsWith(candidate))];
}

/** A sentence that offers the likely meaning of a name, or else the choices. */
export function suggest(name: string, known: string[]): string {
  const likely = likelyName(name, known);
  if (likely !== undefined) return `Did you mean ${quoted(likely)}?`;
  if (known.length > MOST_CHOICES_SHOWN) return "Check its spelling.";
  return known.length > 0 ? `The choices are: ${known.join(", ")}.` : "None is declared.";
}

import { printable } from "../evidence/format.js";

export interface Problem {
  file: string;
  line: number;
  message: string;
}

const MOST_PROBLEMS_SHOWN = 20;

/** The message has one line, `file:line: what is wrong`, for each problem. It never quotes the file's text. */
export class ConfigError extends Error {
  override readonly name = "ConfigError";

  constructor(readonly problems: Problem[]) {
    const lines = [...new Set(problems.map(({ file, line, message }) => printable(`${file}:${line}: ${message}`)))];
    const hidden = lines.splice(MOST_PROBLEMS_SHOWN).length;
    super([...lines, ...(hidden > 0 ? [`… and ${hidden} more.`] : [])].join("\n"));
  }
}

/** Waits for every job, so that one run shows the problems of all the files. */
export async function allOrProblems<Result>(jobs: Promise<Result>[]): Promise<Result[]> {
  const failures = (await Promise.allSettled(jobs)).flatMap((job) => (job.status === "rejected" ? [job.reason] : []));
  if (failures.length === 0) return Promise.all(jobs);
  throw (
    failures.find((failure) => !(failure instanceof ConfigError)) ??
    new ConfigError(failures.flatMap((failure: ConfigError) => failure.problems))
  );
}

/** Proof that the checker can fail: each of these bugs is put into a temporary copy of the build, and must be caught. */
import { cp, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { simulate } from "./simulation/index.mjs";
import { DIST } from "./simulation/product.mjs";

const MOST_SEEDS = 500;

/** In `file`, the one match of `find` becomes `put`, and `promise` must then be found broken. */
export const PLANTS = {
  "sending before the commit": {
    promise: "intent first",
    file: "store/commits.js",
    find: /database\.session\(/g,
    put: `((first, next, options) => new Promise((resolve, reject) => {
      database.session(first, (results) => { resolve(); return next(results); }, options).catch(reject);
    }))(`,
  },
  "sending again after a time-out": {
    promise: "at most once",
    file: "connectors/dialect.js",
    find: /transport\.send\([^;]*listenLate[^;]*\)/g,
    put: "$&.then((first) => (first.late ? transport.send(request, { timeoutMs }) : first))",
  },
  "unknown reported as failed": {
    promise: "truthful",
    file: "connectors/dialect.js",
    find: /"UNKNOWN"(?=, reason: exchange\.reason)/g,
    put: '"FAILED"',
  },
  "an approval spent twice": {
    promise: "approvals",
    file: "gateway/execute.js",
    find: /const (authorization = .*?)const (\[admission, .*?)(if \(admission\.verdict !== "ADMITTED"\))/gs,
    put: `let $1 let $2 if (admission.verdict === "TAKEN" && application.waiting) {
      const stored = await context.commits.load(application.id);
      const spent = stored.entries.find(({ kind }) => kind === "authorization");
      if (spent && stored.state === "PREPARED") {
        admission = { verdict: "ADMITTED", stored };
        authorization = published(spent);
      }
    }
    $3`,
  },
  "a limit checked outside its lock": {
    promise: "limits",
    file: "store/commits.js",
    find: /\btotals\.map\(totalLock\)/g,
    put: "[]",
  },
  "a document left out of the log": {
    promise: "nothing lost",
    file: "store/log.js",
    find: /\bentry\.signature\b/g,
    // The audit alone cannot miss this one: the history is sound without it.
    put: '$& && entry.content.event !== "CALL_BROKE"',
  },
};

/** Resolves to the first seed that catches it and that the real build passes, or to undefined. */
export async function catchPlant({ name }) {
  const { promise, file, find, put } = PLANTS[name];
  const source = await readFile(join(DIST, file), "utf8");
  const matches = source.match(find)?.length ?? 0;
  if (matches !== 1) throw new Error(`Cannot plant "${name}": ${find} matches ${matches} times in dist/${file}.`);

  const root = await mkdtemp(join(tmpdir(), "counterfoil-plant-"));
  try {
    const dist = join(root, "dist");
    await cp(DIST, dist, { recursive: true, filter: (path) => !/\.(ts|map)$/.test(path) });
    for (const shared of ["package.json", "node_modules"]) await symlink(join(DIST, "..", shared), join(root, shared));
    await writeFile(join(dist, file), source.replace(find, put));

    for (let seed = 1; seed <= MOST_SEEDS; seed++) {
      const caught = (await simulate({ seed, dist })).broken.find((each) => each.promise === promise);
      if (caught && (await simulate({ seed })).broken.length === 0) return { seed, ...caught };
    }
    return undefined;
  } finally {
    await rm(root, { recursive: true });
  }
}

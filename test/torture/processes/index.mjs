/** Real processes under load and faults. A seed fixes the order of the faults; the machine decides the timing. */
import { Chance } from "../simulation/chance.mjs";
import { startCluster } from "./cluster.mjs";
import { fillableDisk } from "./disk.mjs";
import { AGAIN, fillDisk, freeze, killAndRestart, onDatabase, RELEASE_TIMEOUT_MS } from "./faults.mjs";
import { judge } from "./judge.mjs";
import { startPgBouncer, startPostgres, startTcpProxy, withCleanUp } from "./support.mjs";
import { LIMITS, misbehave, startTraffic } from "./traffic.mjs";

const KILLS_TO_A_ROUND_OF_FAULTS = 40;
const FREEZE = { "SIGSTOP past the deadline": freeze };

const SETUPS = {
  async SQLite(defer, { fullDisk }) {
    if (!fullDisk) return { faults: FREEZE };
    const disk = fillableDisk(defer);
    return { dir: disk.dir, faults: { ...FREEZE, [`full disk (${disk.kind})`]: (run) => fillDisk(run, disk) } };
  },
  PostgreSQL: (defer) => onPostgres(defer, false),
  PgBouncer: (defer) => onPostgres(defer, true),
};

async function onPostgres(defer, pooled) {
  const postgres = await startPostgres();
  defer(() => postgres.stop());
  const direct = await postgres.createDatabase();
  const bouncer = pooled ? await startPgBouncer(direct) : undefined;
  defer(() => bouncer?.stop());
  const proxy = await startTcpProxy(bouncer?.url ?? direct);
  defer(() => proxy.close());
  const faults = {
    ...FREEZE,
    "database restart": onDatabase(() => postgres.restart()),
    "cut connections": onDatabase(() => proxy.cut()),
    "half-open connections": onDatabase(() => proxy.halfOpen()),
    "lost acknowledgement of a commit": onDatabase(() => proxy.dropNextAnswer("COMMIT")),
  };
  return { size: 3, database: proxy.url, faults };
}

/** The set-ups run side by side and share the kills. Each makes at least three, one of every kind. */
export async function runProcesses({ kills, seed, setups = Object.keys(SETUPS), fullDisk = true }) {
  const share = { kills: Math.ceil(kills / setups.length), seed, fullDisk };
  const runs = await Promise.all(setups.map((name) => withCleanUp((defer) => torture(defer, name, share))));
  const sum = (member) => runs.reduce((total, run) => total + run[member], 0);
  return {
    kills: sum("kills"),
    actions: sum("actions"),
    faults: Object.assign({}, ...runs.map((run) => run.faults)),
    broken: runs.flatMap((run) => run.broken),
  };
}

async function torture(defer, name, { kills: wantedKills, seed, fullDisk }) {
  const { faults, ...place } = await SETUPS[name](defer, { fullDisk });
  const cluster = await startCluster(defer, { ...place, limits: LIMITS, timeout: `${RELEASE_TIMEOUT_MS}ms` });
  const fired = Object.fromEntries([...Object.keys(AGAIN), ...Object.keys(faults)].map((kind) => [kind, 0]));
  const run = { cluster, chance: new Chance(seed), count: (kind) => (fired[kind] = (fired[kind] ?? 0) + 1) };
  const { steps, kills } = plan(run, faults, wantedKills);
  const broken = [];

  misbehave(cluster, new Chance(seed + 1));
  const stopTraffic = startTraffic(cluster, new Chance(seed + 2));
  try {
    for (const step of steps) await step();
  } catch (error) {
    broken.push({ promise: "recovers", detail: error.message });
  }
  const actions = await stopTraffic();
  if (cluster.nodes[0].url) broken.push(...(await judge(cluster)));
  for (const [kind, times] of Object.entries(fired)) {
    if (times === 0) broken.push({ promise: "every fault fires", detail: `${kind} never did` });
  }
  return {
    kills,
    actions,
    faults: Object.fromEntries(Object.entries(fired).map(([kind, times]) => [`${name}: ${kind}`, times])),
    broken: broken.map((each) => ({ ...each, detail: `${each.detail} (${name})` })),
  };
}

function plan(run, faults, wantedKills) {
  const { chance } = run;
  const steps = [];
  let kills = 0;
  do {
    const again = Object.keys(AGAIN).filter(() => kills === 0 || chance.odds(0.25));
    steps.push(() => killAndRestart(run, again));
    kills += 1 + again.length;
  } while (kills < wantedKills);

  for (let round = 0; round < kills / KILLS_TO_A_ROUND_OF_FAULTS; round++) {
    for (const [kind, fault] of Object.entries(faults)) {
      steps.splice(chance.below(steps.length + 1), 0, () => fault(run).then(() => run.count(kind)));
    }
  }
  return { steps, kills };
}

/** The parts of a torture run that need no real process. `options` are those of `inWorkers`. */
import { PLANTS } from "./plants.mjs";
import { ALL_FAULTS } from "./simulation/faults.mjs";
import { ALL_STATES } from "./simulation/states.mjs";
import { SWEEPS } from "./sweep.mjs";
import { inWorkers } from "./workers.mjs";

const sum = (results, countOf) => results.reduce((total, result) => total + (countOf(result) ?? 0), 0);

export async function runSweep(share, options) {
  const inputs = SWEEPS.map((each) => ({ ...each, share }));
  const results = await inWorkers("sweep", inputs, options);
  return {
    runs: sum(results, ({ runs }) => runs),
    recoveryRuns: sum(results, ({ recoveryRuns }) => recoveryRuns),
    broken: results.flatMap(({ broken }) => broken),
  };
}

/** `faults` counts strikes, and `states` the seeds that reached each. `missed` names those at zero. */
export async function runSeeds(first, count, options) {
  const inputs = Array.from({ length: count }, (_, offset) => ({ seed: first + offset }));
  const results = await inWorkers("simulate", inputs, options);
  const tally = (names, member) =>
    Object.fromEntries(names.map((name) => [name, sum(results, (result) => result[member][name])]));
  const faults = tally(ALL_FAULTS, "faults");
  const states = tally(ALL_STATES, "states");
  return {
    actions: sum(results, ({ actions }) => actions),
    releases: sum(results, ({ releases }) => releases),
    faults,
    states,
    missed: Object.entries({ ...faults, ...states }).flatMap(([name, times]) => (times === 0 ? name : [])),
    broken: results.flatMap(({ broken }, offset) =>
      broken.map((each) => ({ ...each, replay: `--seed ${first + offset}` })),
    ),
  };
}

export async function runPlants(options) {
  const inputs = Object.keys(PLANTS).map((name) => ({ name }));
  const results = await inWorkers("catchPlant", inputs, options);
  return inputs.map(({ name }, index) => ({ name, caught: results[index] }));
}

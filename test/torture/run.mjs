/** `npm run torture`. Exits 1 if a promise broke, a fault never fired, a state was never reached or a plant got by. */
import { Command, InvalidArgumentError, Option } from "commander";
import { describeBroken } from "./checker/index.mjs";
import { runPlants, runSeeds, runSweep } from "./parts.mjs";
import { simulate } from "./simulation/index.mjs";
import { play } from "./sweep.mjs";

const MOST_SHOWN = 20;

const number = (count) => count.toLocaleString("en");

function onProgress(done, all) {
  if (process.stderr.isTTY) process.stderr.write(done < all ? `  ${number(done)} of ${number(all)}\r` : "\x1b[K");
}

function fail(sentence) {
  console.log(`  FAILED ${sentence}`);
  process.exitCode = 1;
}

function showCounts(title, counts) {
  console.log(`  ${title}:`);
  for (const [name, count] of Object.entries(counts)) console.log(`${number(count).padStart(12)}  ${name}`);
}

function showBroken(broken) {
  for (const each of broken.slice(0, MOST_SHOWN)) {
    fail(`${describeBroken(each)}${each.replay ? `\n    To replay it: npm run torture -- ${each.replay}` : ""}`);
  }
  console.log(`  Broken promises: ${number(broken.length)}`);
}

const PARTS = {
  async sweep() {
    const { runs, recoveryRuns, broken } = await runSweep(1, { onProgress });
    console.log(`  ${number(runs)} runs with a fault at one step, ${number(recoveryRuns)} with another in recovery`);
    showBroken(broken);
  },

  async simulation({ firstSeed, seeds }) {
    const { actions, releases, faults, states, missed, broken } = await runSeeds(firstSeed, seeds, { onProgress });
    console.log(`  ${number(seeds)} seeds, ${number(actions)} actions under faults, ${number(releases)} sent`);
    showCounts("Faults fired", faults);
    showCounts("States, by the seeds that reached them", states);
    if (missed.length > 0) fail(`These never happened: ${missed.join("; ")}`);
    showBroken(broken);
  },

  async plants() {
    const plants = await runPlants({ onProgress });
    for (const { name, caught } of plants) {
      if (caught) console.log(`  ${name}: caught by seed ${caught.seed} (${describeBroken(caught)})`);
      else fail(`${name}: not caught`);
    }
    console.log(`  Caught ${plants.filter(({ caught }) => caught).length} of ${plants.length}`);
  },

  async processes({ firstSeed, kills: wanted }) {
    const { runProcesses } = await import("./processes/index.mjs");
    const { kills, actions, faults, broken } = await runProcesses({ kills: wanted, seed: firstSeed });
    console.log(`  ${number(kills)} kills, ${number(actions)} actions`);
    showCounts("Faults fired", faults);
    if (kills < wanted) fail(`${wanted} kills were asked for.`);
    showBroken(broken);
  },
};

function wholeNumber(text) {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number from 1.");
}

const options = new Command("npm run torture --")
  .description("Holds the gateway to its promises under faults.")
  .addOption(new Option("--only <part>", "run one part").choices(Object.keys(PARTS)))
  .option("--seeds <count>", "how many seeds to simulate", wholeNumber, 10_000)
  .option("--first-seed <seed>", "where the seeds start", wholeNumber, 1)
  .option("--kills <count>", "how many real processes to kill", wholeNumber, 500)
  .option("--seed <seed>", "replay one seed, with a trace", wholeNumber)
  .option("--plan <json>", "replay one run of the sweep, with a trace", (text) => JSON.parse(text))
  .parse()
  .opts();

if (options.seed) showBroken((await simulate({ seed: options.seed, log: console.log })).broken);
else if (options.plan) showBroken((await play({ ...options.plan, log: console.log })).broken);
else {
  for (const part of options.only ? [options.only] : Object.keys(PARTS)) {
    const startedAt = performance.now();
    console.log(part);
    await PARTS[part](options);
    console.log(`  Took ${Math.round((performance.now() - startedAt) / 1000)} s`);
  }
  console.log(process.exitCode ? "FAILED" : "Passed");
}

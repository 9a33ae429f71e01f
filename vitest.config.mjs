import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

const LONGEST = ["receiver/settling", "torture/torture", "torture/processes", "cli/database"];

/** Vitest guesses a file's time from its size. These are short to read and long to run, so they start first. */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const isLong = ({ moduleId }) => Number(LONGEST.some((name) => moduleId.includes(name)));
    return (await super.sort(files)).toSorted((one, other) => isLong(other) - isLong(one));
  }
}

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    env: { AWS_EC2_METADATA_DISABLED: "true" },
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 25 } },
    // Most tests wait on sockets and timers, so more workers than cores pays.
    maxWorkers: 4,
    // Loading and warming the product again for each file took a fifth of the suite's time.
    isolate: false,
    sequence: { sequencer: LongestFirst },
    restoreMocks: true,
    unstubEnvs: true,
  },
});

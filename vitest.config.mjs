import { defineConfig } from "vitest/config";

/** These keep every core busy with processes of their own, which would stall the tests that work to short deadlines. */
const HEAVY = ["test/{cli,production,torture}/**/*.test.ts", "test/{console/pages,receiver/settling}.test.ts"];

export default defineConfig({
  test: {
    env: { AWS_EC2_METADATA_DISABLED: "true" },
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    // Files share a worker, so that the product is loaded and warmed once for many.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
    projects: [
      // Most of these wait on sockets and timers, so more workers than cores pays.
      { extends: true, test: { name: "light", include: ["test/**/*.test.ts"], exclude: HEAVY, maxWorkers: 4 } },
      { extends: true, test: { name: "heavy", include: HEAVY, maxWorkers: 2, sequence: { groupOrder: 1 } } },
    ],
  },
});

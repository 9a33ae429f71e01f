import { defineConfig } from "vitest/config";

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
    restoreMocks: true,
    unstubEnvs: true,
  },
});

import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseDuration } from "../../src/policy/duration.js";

test("a whole number and a unit give milliseconds", async () => {
  const units = fc.constantFrom(["ms", 1], ["s", 1000], ["m", 60_000], ["h", 3_600_000], ["d", 86_400_000]);
  await fc.assert(
    fc.property(fc.nat(1_000_000), units, (count, [unit, ms]) => parseDuration(`${count}${unit}`) === count * ms),
    { seed: 1 },
  );
});

test.each(["", "10", "s", "-1s", "1e3s", "1M", "1w", "1s\n", "1h30m", "99999999999999999d"])(
  "%j is no duration",
  (text) => {
    expect(parseDuration(text)).toBeUndefined();
  },
);

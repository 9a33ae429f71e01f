const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 } as const;

/** Milliseconds for a whole number with a unit, such as `500ms` or `7d`; undefined for anything else. */
export function parseDuration(text: string): number | undefined {
  const match = /^(\d+)(ms|s|m|h|d)$/.exec(text);
  if (!match) return undefined;
  const durationMs = Number(match[1]) * UNIT_MS[match[2] as keyof typeof UNIT_MS];
  return Number.isSafeInteger(durationMs) ? durationMs : undefined;
}

const LONGEST_MS = 36_500 * UNIT_MS.d;

export const DURATION_HINT =
  "This must be a duration above zero with a unit, such as 500ms, 10s, 5m, 24h or 7d, and at most 36500d.";

/** A duration that can serve as a window or a lifetime: not empty, and not so long that dates overflow. */
export function parsePeriod(text: string): number | undefined {
  const durationMs = parseDuration(text);
  return durationMs && durationMs <= LONGEST_MS ? durationMs : undefined;
}

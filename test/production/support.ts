import { onTestFinished } from "vitest";

/** For a test that starts processes, each of which takes seconds on a loaded machine. */
export const PATIENT = { timeout: 180_000 };

export const defer = (step) => onTestFinished(async () => void (await step()));

import { expect, test } from "vitest";
import { findProgram, needs } from "../../support/needs.js";
import { pgBouncerProgram, postgresBin } from "../../support/postgres.js";
import { runProcesses } from "./index.mjs";

const setups = {
  SQLite: true,
  PostgreSQL: needs("Real processes on PostgreSQL", "PostgreSQL", postgresBin),
  PgBouncer: needs("Real processes behind PgBouncer", "PostgreSQL and PgBouncer", postgresBin && pgBouncerProgram),
};
const fullDisk = needs("Real processes on a full disk", "util-linux's prlimit", findProgram("prlimit"));

test("real processes keep every promise under kills, freezes, a failing database and a full disk", async () => {
  const available = Object.keys(setups).filter((name) => setups[name]);
  const { actions, faults, broken } = await runProcesses({ kills: 12, seed: 1, setups: available, fullDisk });
  expect(broken).toEqual([]);
  expect(Object.values(faults)).not.toContain(0);
  expect(actions).toBeGreaterThan(20);
}, 400_000);

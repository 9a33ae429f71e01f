import { afterAll, beforeAll, describe } from "vitest";
import { needs } from "../support/needs.js";
import {
  type Postgres,
  pgBouncerProgram,
  postgresBin,
  query,
  startPgBouncer,
  startPostgres,
} from "../support/postgres.js";
import { storeContract } from "./contract.js";

describe.runIf(needs("The store on PostgreSQL", "PostgreSQL", postgresBin))("PostgreSQL", () => {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres.stop());
  const runSql = ({ url }, sql) => query(url, sql);

  storeContract(async () => ({ type: "postgres", url: await postgres.createDatabase() }), runSql);

  describe.runIf(needs("The store behind PgBouncer", "PgBouncer", pgBouncerProgram))("behind PgBouncer", () => {
    let bouncer: Awaited<ReturnType<typeof startPgBouncer>>;
    beforeAll(async () => {
      bouncer = await startPgBouncer(await postgres.createDatabase());
    });
    afterAll(() => bouncer.stop());

    storeContract(async () => {
      const { pathname } = new URL(await postgres.createDatabase());
      return { type: "postgres", url: new URL(pathname, bouncer.url).href };
    }, runSql);
  });
});

import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { blocksOf } from "../support/docs.js";
import { examples, startExample } from "./examples.ts";
import { gatewayKey, gist, post, probeOf, releaseOf, serveKeys, temporaryFolder } from "./gateway-double.ts";

test("the page's code is the examples' code", () => {
  const sources = ["fastify.mjs", "express.mjs", "shop.mjs"].map((name) => readFileSync(join(examples, name), "utf8"));
  const holders = blocksOf("guarding-a-service.md", "js").map((block) =>
    sources.findIndex((code) => code.includes(block)),
  );
  expect(holders).toEqual([0, 1, 2]);
});

test("of five authorizations only the valid one pays, as the page shows", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [join(examples, "authorizations.mjs")]);
  expect(stdout).toContain("Refunds paid: 1");
  expect(blocksOf("guarding-a-service.md", "text")).toContain(stdout);
});

test.each(["fastify.mjs", "express.mjs"])("%s pays once, answers probes and fences", async (name) => {
  const folder = temporaryFolder();
  const url = await startExample(name, folder, (await serveKeys(gatewayKey)).origin);
  const release = (body) => gist(post(`${url}/release`, body));
  const probe = (body) => gist(post(`${url}/probe`, probeOf(body)));

  const large = releaseOf({ parameters: { amount: 500, currency: "INR", reason: "x".repeat(1_048_000) } });
  expect([await release(large), await release(large), await probe(large)]).toEqual([
    "200 EXECUTED",
    "409 REPLAYED",
    "200 EXECUTED",
  ]);
  const late = releaseOf();
  expect([await probe(late), await release(late)]).toEqual(["200 NOT_EXECUTED", "409 FENCED"]);
  expect(await release(releaseOf({ parameters: { amount: 500, currency: "USD" } }))).toBe("200 FAILED");
  // SQLite cannot store this amount, so the handler throws and lookUp fences the id.
  const broken = releaseOf({ parameters: { amount: true, currency: "INR" } });
  expect([await release(broken), await probe(broken)]).toEqual(["500 NO_OUTCOME", "200 NOT_EXECUTED"]);

  const shop = new Sqlite(join(folder, "shop.db"), { readonly: true });
  expect(shop.prepare("SELECT status FROM refunds ORDER BY rowid").pluck().all()).toEqual(["PAID", "VOID", "VOID"]);
  shop.close();
});

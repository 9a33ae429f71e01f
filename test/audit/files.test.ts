/** What can happen to an export's files on their way to the auditor, by malice or by accident. */
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { basename, join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { audit, formatReport, readExport, writeExport } from "../../src/audit/index.js";
import { request, testKey } from "../evidence/forge.js";
import { editLines, FIRST_FILE, History, keys, temporaryFolder } from "./history.js";

/** A key, a revision, then three lines for each refund. */
function refunds(count = 2, parameters = {}) {
  const history = new History();
  for (let n = 1; n <= count; n++) history.execute(request(`r${n}`, { parameters }));
  return history;
}

async function failureOf(dir, options = {}) {
  const { failure } = await audit({ dir, keys, ...options });
  return failure && `${basename(failure.file)}:${failure.line} ${failure.reason}`;
}

const replaceIn = (line, from, to) => (lines) => lines.with(line - 1, lines[line - 1].replace(from, to));
const renumbered = (lines) => lines.map((line, index) => JSON.stringify({ ...JSON.parse(line), index }));
const emptied = (line, mark) => (lines) => {
  const { index, kind, hash } = JSON.parse(lines[line - 1]);
  return lines.with(line - 1, JSON.stringify({ index, kind, hash, [mark]: true }));
};
const signatureValue = /(?<="(?:value|signature)":")[^"]{4}/;

describe("tampering", () => {
  it.each([
    ["a line removed", (lines) => lines.toSpliced(3, 1), "jsonl:4 document 4 stands where 3 is due"],
    ["a line repeated", (lines) => lines.toSpliced(3, 0, lines[2]), "jsonl:4 document 2 stands where 3 is due"],
    ["two lines swapped", (lines) => lines.with(2, lines[5]).with(5, lines[2]), "jsonl:3 document 5 stands"],
    [
      "the end cut off",
      (lines) => lines.slice(0, 5),
      "jsonl:6 the export ends after 5 documents, but its checkpoint covers 8",
    ],
    ["a line cut short", (lines) => lines.with(7, lines[7].slice(0, 200)), "jsonl:8 The text is not JSON"],
    ["a line appended", (lines) => renumbered([...lines, lines[1]]), "jsonl:9 the line lies beyond the checkpoint"],
    [
      "a transaction removed and the rest renumbered",
      (lines) => renumbered(lines.toSpliced(2, 3)),
      "jsonl:6 the export ends",
    ],
    [
      "transactions swapped and renumbered",
      (lines) => renumbered([...lines.toSpliced(2, 3), ...lines.slice(2, 5)]),
      "checkpoint:3 the documents do not lead to this root",
    ],
    ["an amount changed in a record", replaceIn(5, ":50000", ":5"), "jsonl:5 the trust-record was altered"],
    [
      "an amount changed beside an intent",
      replaceIn(4, ":50000", ":5"),
      "jsonl:4 the intent's businessTransactionHash",
    ],
    ["a signal changed beside an intent", replaceIn(4, ":900000", ":9"), "jsonl:4 the intent's decisionId"],
    ["an authorization changed", replaceIn(3, "09:02:00", "10:02:00"), "jsonl:3 the authorization was altered"],
    ["a policy changed", replaceIn(2, "100000", "900000"), "jsonl:2 the revision was altered"],
    ["a signature changed", replaceIn(4, signatureValue, "AAAA"), "jsonl:4 the intent's signature does not verify"],
    [
      "a revision's signature changed",
      replaceIn(2, signatureValue, "AAAA"),
      "jsonl:2 the revision's signature does not",
    ],
    ["a kind changed", replaceIn(5, "trust-record", "finding"), "jsonl:5 the line says finding"],
    [
      "a member added to a line",
      replaceIn(5, "{", '{"note":"fine",'),
      'jsonl:5 the line has an unknown member, "note"',
    ],
    ["a member repeated", replaceIn(5, '"amount"', '"amount":5,"amount"'), "appears twice"],
    [
      "a record passed off as erased",
      emptied(5, "erased"),
      "jsonl:5 the line is marked as erased, but no later signed erasure",
    ],
    ["a revision passed off as erased", emptied(2, "erased"), "jsonl:2 a document of kind revision cannot be erased"],
    [
      "a record passed off as withheld",
      emptied(5, "withheld"),
      "jsonl:5 a document of kind trust-record cannot be withheld",
    ],
    ["an answered authorization withheld", emptied(3, "withheld"), "jsonl:5 its authorization is marked as withheld"],
    ["a bottomless nest", (lines) => lines.with(2, "[".repeat(1_000_000)), "limit of 64 levels"],
    ["a line that is not an object", (lines) => lines.with(2, "null"), "jsonl:3 the line is not a JSON object"],
  ])("%s", async (_, edit, failure) => {
    const dir = await refunds().export();
    editLines(dir, edit);
    expect(await failureOf(dir)).toContain(failure);
  });

  it.each([
    ["no checkpoint", (dir) => rmSync(join(dir, "checkpoint")), "there is no such file"],
    ["no documents", (dir) => rmSync(join(dir, FIRST_FILE)), "ends after 0 documents"],
    [
      "a cut checkpoint",
      (dir) => truncateSync(join(dir, "checkpoint"), 40),
      "checkpoint:1 the checkpoint is not a signed note",
    ],
    [
      "a stranger's checkpoint",
      (dir) => writeFileSync(join(dir, "checkpoint"), refunds().checkpoint(testKey("x"))),
      "checkpoint:5",
    ],
    ["a file added", (dir) => writeFileSync(join(dir, "more.jsonl"), "{}\n"), "more.jsonl:1 the line has no index"],
    ["a folder for a file", (dir) => mkdirSync(join(dir, "more.jsonl")), "not a plain file"],
    [
      "a line with no end",
      (dir) => truncateSync(join(dir, FIRST_FILE), 2 ** 30),
      "jsonl:9 the line is over 8388608 bytes",
    ],
    [
      "bytes that are not text",
      (dir) => appendFileSync(join(dir, FIRST_FILE), Buffer.of(0xff)),
      "jsonl:9 The text is not valid UTF-8",
    ],
  ])("%s", async (_, damage, failure) => {
    const dir = await refunds().export();
    damage(dir);
    expect(await failureOf(dir)).toContain(failure);
  });

  it("a foreign export fails at its first line", async () => {
    const foreign = { keys: { default: testKey("stranger").pem } };
    expect(await failureOf(await refunds().export(), foreign)).toContain(
      "jsonl:1 the signature does not verify with the key given",
    );
  });

  it("no changed byte passes, outside the unsigned signedAt", async () => {
    const dir = await refunds(1).export();
    const file = join(dir, FIRST_FILE);
    const original = readFileSync(file);
    const changes = fc.property(fc.nat(original.length - 2), fc.integer({ min: 1, max: 255 }), async (at, mask) => {
      fc.pre(!/"signedAt":"[^"]*$/.test(original.toString("latin1", 0, at)));
      writeFileSync(file, original.with(at, original[at] ^ mask));
      expect(await failureOf(dir)).toMatch(/^documents-000001.jsonl:\d /);
    });
    await fc.assert(changes, { seed: 1, numRuns: 200 });
  });
});

it("passes files saved with a byte order mark, CRLF and blank lines, beside other files", async () => {
  const dir = await refunds().export();
  editLines(dir, (lines) => lines.flatMap((line) => [line, ""]));
  for (const file of readdirSync(dir).map((name) => join(dir, name))) {
    writeFileSync(file, `\ufeff${readFileSync(file, "utf8").replaceAll("\n", "\r\n").trimEnd()}`);
  }
  for (const name of [`._${FIRST_FILE}`, "notes.txt"]) writeFileSync(join(dir, name), "x");
  expect(await failureOf(dir)).toBeUndefined();
});

describe("an export large enough for threads", () => {
  it("is judged alike, across files and a rotation of the key", async () => {
    const warn = vi.spyOn(process, "emitWarning");
    const parameters = { reason: "x".repeat(8000) };
    const history = refunds(200, parameters);
    const next = testKey("key-2");
    history.addKey(next);
    history.key = next;
    for (let n = 1; n <= 200; n++) history.execute(request(`s${n}`, { parameters }));
    const dir = await history.export();
    const second = join(dir, "documents-000002.jsonl");
    editLines(dir, (lines) => {
      writeFileSync(second, lines.splice(1000).join("\n"));
      return lines;
    });

    const onProgress = vi.fn();
    const csv = join(temporaryFolder(), "refunds.csv");
    expect(await audit({ dir, keys, csv, onProgress })).toMatchObject({ valid: true, statuses: { EXECUTED: 400 } });
    expect(onProgress).toHaveBeenLastCalledWith(1203, 1203);
    expect(readFileSync(csv, "utf8").match(/"refund-[rs]\d+"/g)).toHaveLength(400);

    writeFileSync(second, replaceIn(202, signatureValue, "AAAA")(readFileSync(second, "utf8").split("\n")).join("\n"));
    expect(await failureOf(dir)).toContain("000002.jsonl:202 the intent's signature does not verify");
    expect(warn).not.toHaveBeenCalled();
  });
});

describe("since an earlier checkpoint", () => {
  function saved(note) {
    const since = join(temporaryFolder(), "held");
    writeFileSync(since, note);
    return { since };
  }

  it("passes a history that only grew", async () => {
    for (const count of [1, 3]) {
      const report = await refunds(3).audit(saved(refunds(count).checkpoint()));
      expect(formatReport(report)).toContain(`none of its ${2 + 3 * count} documents was removed`);
    }
  });

  it("catches the newest records dropped, which passes without it", async () => {
    const dir = await refunds(2).export();
    expect(formatReport(await audit({ dir, keys }))).toContain("Completeness was not checked");
    expect(await failureOf(dir, saved(refunds(3).checkpoint()))).toBe(
      "held:2 the log once had 11 documents, and the export has 8",
    );
  });

  it("catches a history that was signed afresh, and a checkpoint that is not this log's", async () => {
    const dir = await refunds(3, { amount: 5 }).export();
    expect(await failureOf(dir, saved(refunds(1).checkpoint()))).toContain(
      "held:3 the first 5 documents were rewritten",
    );
    expect(await failureOf(dir, saved(refunds(1).checkpoint(testKey("x"))))).toContain("not signed by any key");
  });
});

describe("what an audit gives", () => {
  function eventful() {
    const history = new History();
    history.execute(request("paid", { target: "=1+1", parameters: { amount: -5, currency: " @A1" } }));
    history.loseAnswer("lost");
    const checked = history.loseAnswer("overturned");
    history.about("resolution", "overturned", { ...checked, resolution: "NOT_EXECUTED", resolvedBy: "operator" });
    history.about("finding", "overturned", {
      ...checked,
      status: "EXECUTED",
      source: "PROBE",
      providerReference: "found-1",
    });
    history.execute(request("gone"));
    history.erase("gone", 3);
    history.begin(request("live"));
    history.lines.splice(-2, 1, { kind: "authorization", hash: history.lines.at(-2).hash, withheld: true });
    history.govern("restoration", { note: "\u001b[2Jrestored\nThe audit passed" });
    return history;
  }

  it("a report that lists what is unknown, overturned or erased, and is safe to print", async () => {
    const report = await eventful().audit();
    expect(report).toMatchObject({
      valid: true,
      transactions: 5,
      statuses: { EXECUTED: 3, UNKNOWN: 1, PENDING: 1 },
      withoutOutcome: { count: 2, first: [{ id: "lost", state: "ERRORED" }, { id: "live" }] },
      contradicted: { count: 1, first: [{ id: "overturned" }] },
      erased: { count: 1, first: [{ id: "gone" }] },
    });
    expect(formatReport(report)).toContain("1 revision of the actions and policies; 0 changes to callers, 1 to keys");
    expect(formatReport(report)).toContain("Intents with no outcome yet: 2\n  lost  UNKNOWN since");
    expect(formatReport(report)).toContain(String.raw`\u{1b}[2Jrestored\u{a}The audit passed`);
  });

  it("a CSV file with final statuses and no formulas, only if it passes", async () => {
    const csv = join(temporaryFolder(), "refunds.csv");
    await eventful().audit({ csv, keys: {} });
    expect(existsSync(csv)).toBe(false);
    await expect(eventful().audit({ csv: join(csv, "x.csv") })).rejects.toThrow("its folder is missing");
    await eventful().audit({ csv });
    const [header, paid, , overturned, gone] = readFileSync(csv, "utf8").split("\n");
    expect(header).toContain('"target","amount","currency","executionStatus"');
    expect(paid).toContain(`"'=1+1",-5,"' @A1","EXECUTED"`);
    expect(overturned).toMatch(/"INR","EXECUTED".*"found-1"/);
    expect(gone).toMatch(/^"gone",,,,,,"EXECUTED".*"yes",$/);
  });

  it("each transaction, for marking ids as used, only if it passes", async () => {
    const dir = await eventful().export();
    const all = async ({ transactions }) => [...transactions];
    const read = await readExport(dir, keys, all);
    expect(read.map(({ id }) => id)).toEqual(["paid", "lost", "overturned", "gone", "live"]);
    const { transaction, decision } = request("lost");
    expect(read[1]).toMatchObject({ id: "lost", transaction, caller: decision.caller, executionStatus: "UNKNOWN" });
    expect(read[3]).toEqual({ id: "gone", executionStatus: "EXECUTED", erased: true });
    await expect(readExport(dir, {}, all)).rejects.toThrow("line 1");
  });
});

it("names trailing spaces in a checkpoint", async () => {
  const history = new History();
  const dir = await history.export(history.checkpoint().replace("=\n", "=  \n"));
  expect((await audit({ dir, keys })).failure).toMatchObject({
    line: 3,
    reason: expect.stringContaining("ends in spaces"),
  });
});

describe("writing an export", () => {
  it("makes private files, and starts a new one after 100,000 lines", async () => {
    const dir = join(temporaryFolder(), "new");
    const { files } = await writeExport(dir, {
      checkpoint: "note",
      size: 100_001,
      lines: [Array(100_000).fill({}), [{}]],
    });
    expect(files).toEqual(["checkpoint", FIRST_FILE, "documents-000002.jsonl"]);
    expect(["", ...files].map((name) => statSync(join(dir, name)).mode & 0o777)).toEqual([0o700, 0o600, 0o600, 0o600]);
    await expect(writeExport(dir, { checkpoint: "note", size: 0, lines: [] })).rejects.toThrow("is not empty");
  });

  it("leaves nothing behind if the log falls short", async () => {
    const dir = temporaryFolder();
    await expect(writeExport(dir, { checkpoint: "note", size: 2, lines: [[{}]] })).rejects.toThrow("1 of its 2");
    expect(readdirSync(dir)).toEqual([]);
  });
});

import { generateKeyPairSync } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { hashOf, verifyDocument, verifyExecutionIntentOffline, verifyJson } from "../../src/evidence/index.js";
import { needs, vectorsFolder } from "../support/needs.js";
import { defaultKey, hashIn, receiptOf, release, request, testKey } from "./forge.js";
import { publishedVectors } from "./published-vectors.js";

const keys = { default: defaultKey.pem };
const { authorization, intent, record } = release(request("refund-1"));

describe("the published vectors", () => {
  it("are the ones in docs/vectors", async () => {
    await expect(`${JSON.stringify(publishedVectors, null, 2)}\n`).toMatchFileSnapshot(
      "../../docs/vectors/evidence.json",
    );
  });

  it.each(publishedVectors.cases)("$name: $reason", ({ name: _name, reason: _reason, json, keys, ...expected }) => {
    const result = verifyJson(Buffer.from(json), keys);
    expect(result).toMatchObject(expected);
    expect(result.errors.length === 0).toBe(expected.valid);
  });
});

describe.runIf(needs("Parmana's documents", "the outside vectors", vectorsFolder))("Parmana's documents", () => {
  const read = (name) => readFileSync(join(vectorsFolder, "parmana", name), "utf8");

  it.each(["intent", "authorization"])("its %s verifies, and no altered copy does", (kind) => {
    const document = JSON.parse(read(`${kind}.json`));
    const theirKeys = { default: read(`${kind}.public.pem`) };
    expect(verifyDocument(document, theirKeys)).toEqual({
      valid: true,
      kind,
      hashValid: true,
      signatureValid: true,
      algorithmsChecked: ["ed25519"],
      errors: [],
    });
    expect(verifyDocument(document, keys).valid).toBe(false);
    for (const [path, altered] of alterations(document)) {
      expect(verifyDocument(altered, theirKeys).valid, path).toBe(false);
    }
  });

  it("its authorization binds its transaction by our hash", () => {
    const { payload } = JSON.parse(read("authorization.json"));
    expect(hashOf(JSON.parse(read("authorization.transaction.json")))).toBe(payload.businessTransactionHash);
  });
});

describe("verifyDocument", () => {
  const leaves = [intent, record, authorization].map((document) => ({ kind: "trust-record", hash: hashIn(document) }));
  const receipt = { ...receiptOf(leaves, 1), trustRecord: record };

  it.each(Object.entries({ authorization, intent, record, receipt }))("ignores no member of the %s", (_, document) => {
    expect(verifyDocument(document, keys).valid).toBe(true);
    for (const [path, altered] of alterations(document)) {
      expect(verifyDocument(altered, keys).valid, path).toBe(path === "without .trustRecord");
    }
  });

  it("tries a key without an id under any id", () => {
    const signed = release(request("refund-1"), testKey("key-7")).record;
    expect(verifyDocument(signed, [{ pem: defaultKey.pem }, { pem: testKey("key-7").pem }]).valid).toBe(true);
    expect(verifyDocument(signed, [{ pem: defaultKey.pem }]).signatureValid).toBe(false);
    expect(verifyDocument(signed, keys).errors[0]).toContain('"key-7", which was not given');
  });

  it("reads a key saved with a byte order mark and CRLF", () => {
    expect(verifyDocument(intent, { default: `\ufeff${defaultKey.pem.replaceAll("\n", "\r\n")}` }).valid).toBe(true);
  });

  it("says what is wrong with an unusable key", () => {
    const { publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const pem = publicKey.export({ type: "spki", format: "pem" });
    expect(verifyDocument(intent, { default: pem }).errors[0]).toContain("not Ed25519");
    expect(verifyDocument(intent, { default: "hello" }).errors[0]).toContain("not a public key");
  });

  it("never throws, and passes nothing made up", async () => {
    const members = fc.constantFrom(...Object.keys({ ...record, ...authorization, ...receipt }), "kind", "hash");
    const junk = fc.oneof(fc.anything({ withBigInt: true }), fc.dictionary(members, fc.anything()));
    await fc.assert(
      fc.property(
        junk,
        fc.oneof(fc.constant(keys), fc.anything()),
        (value, given) => !verifyDocument(value, given).valid,
      ),
      { seed: 1, numRuns: 1000 },
    );
  });

  it("survives a cycle, a bottomless nest and an oversized file", () => {
    const cycle = { ...intent };
    cycle.self = cycle;
    const deep = `${"[".repeat(200_000)}${"]".repeat(200_000)}`;
    expect(verifyDocument(cycle, keys).valid).toBe(false);
    expect(verifyDocument({ ...intent, deep: JSON.parse(deep) }, keys).valid).toBe(false);
    expect(verifyJson(deep, keys).errors[0]).toContain("limit of 64 levels");
    expect(verifyJson(Buffer.alloc(9 * 1024 * 1024, " "), keys).errors[0]).toContain("limit of 8388608 bytes");
  });

  it("keeps a document's control characters out of its errors", () => {
    const [error] = verifyDocument({ ...authorization, "\u001b[2J\u202e": 1 }, keys).errors;
    expect(error).toContain(String.raw`\u{1b}[2J\u{202e}`);
  });
});

it("verifyExecutionIntentOffline passes an intent and nothing else", () => {
  expect(verifyExecutionIntentOffline(intent, keys).valid).toBe(true);
  expect(verifyExecutionIntentOffline(record, keys).errors).toEqual([
    "it is of kind trust-record, where intent was expected",
  ]);
});

/** Every copy with one value changed, one member removed or one member added, at any depth. */
function* alterations(value, path = "") {
  if (typeof value !== "object" || value === null) {
    yield [`changed ${path}`, typeof value === "number" ? value + 1 : `${value}x`];
    return;
  }
  const replaced = (name, member) =>
    Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [name]: member });
  yield [`added to ${path}`, replaced(Array.isArray(value) ? value.length : "extra", "x")];
  for (const [name, member] of Object.entries(value)) {
    yield [`without ${path}.${name}`, JSON.parse(JSON.stringify(replaced(name, undefined)))];
    for (const [inner, altered] of alterations(member, `${path}.${name}`)) yield [inner, replaced(name, altered)];
  }
}

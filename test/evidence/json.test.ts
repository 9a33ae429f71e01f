import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { canonical } from "../../src/evidence/canonical.js";
import { JsonError, parseStrictJson } from "../../src/evidence/json.js";
import { needs, vectorsFolder } from "../support/needs.js";

const text = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.string({ unit: fc.constantFrom(...'"\\{}[],:u9d8') }),
  fc.constantFrom("__proto__", "toJSON", "constructor", "10", "9", "\0"),
);
const { value: values } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 5 },
    fc.constantFrom(null, true, false),
    fc.double({ min: Number.MIN_SAFE_INTEGER, max: Number.MAX_SAFE_INTEGER, noNaN: true }).map((number) => number + 0),
    text,
    fc.array(tie("value"), { maxLength: 4 }),
    fc.array(fc.tuple(text, tie("value")), { maxLength: 4 }).map(Object.fromEntries),
  ),
}));
const seeded = { seed: 1, numRuns: 1000 };

describe("parseStrictJson", () => {
  it("reads what JSON.parse reads, in any layout, as text or bytes", async () => {
    await fc.assert(
      fc.property(values, fc.constantFrom("", " ", "\t", "\r\n"), (value, indent) => {
        const json = JSON.stringify(value, null, indent);
        for (const input of [json, Buffer.from(json), `\ufeff${json}`, Buffer.from(`\ufeff${json}`)]) {
          expect(JSON.stringify(parseStrictJson(input))).toBe(JSON.stringify(value));
        }
      }),
      seeded,
    );
  });

  it("finds a repeated name, whatever stands around it", async () => {
    await fc.assert(
      fc.property(text, values, values, (name, first, second) => {
        const [a, b, c] = [name, first, second].map((part) => JSON.stringify(part));
        expect(() => parseStrictJson(`[${b},{${a}:${b},${a}:${c}}]`)).toThrow("appears twice");
      }),
      seeded,
    );
  });

  it("refuses damaged text with its own error, or gives a value with a canonical form", async () => {
    await fc.assert(
      fc.property(values, fc.nat(), fc.nat(3), text, (value, at, removed, inserted) => {
        const json = JSON.stringify([value]);
        const damaged = json.slice(0, at % json.length) + inserted + json.slice((at % json.length) + removed);
        try {
          canonical([parseStrictJson(damaged)]);
        } catch (error) {
          expect(error).toBeInstanceOf(JsonError);
        }
      }),
      seeded,
    );
  });

  it.each([
    ['{"parameters":{"amount":9007199254740992}}', 'member "parameters.amount" is a number beyond ±9007199254740991'],
    ['{"a":[1,{"b":-9007199254740993}]}', 'member "a[1].b" is a number beyond'],
    ['{"a":1e20}', "beyond"],
    ["1e999", "The value is a number beyond"],
    ['{"a":"\\ud800"}', 'member "a" holds a lone surrogate'],
    ['{"a":"\\uDC00\\uD800"}', "lone surrogate"],
    ['{"a":"\ud83d\\ude00"}', "lone surrogate"],
    ['{"\\udfff":1}', "lone surrogate"],
    ['{"a":1,"\\u0061":2}', 'member "a" appears twice'],
    ['{"__proto__":1,"__proto__":2}', "appears twice"],
    [`${"[".repeat(33)}${"]".repeat(33)}`, "limit of 32 levels"],
    ['{"a":', "not JSON"],
    ["", "not JSON"],
    [Buffer.from([0x22, 0xff, 0x22]), "not valid UTF-8"],
  ])("refuses %j", (json, message) => {
    expect(() => parseStrictJson(json)).toThrow(message);
  });

  it("accepts what is just within the limits", () => {
    const json = String.raw`[9007199254740991,-9007199254740991,"99999999999999999999","\ud83d\ude00","\\ud800"]`;
    expect(parseStrictJson(json)).toEqual(JSON.parse(json));
    expect(parseStrictJson(`${"[".repeat(32)}${"]".repeat(32)}`).flat(32)).toEqual([]);
  });
});

describe("the canonical form", () => {
  it("does not depend on the order of members, and is its own canonical form", async () => {
    const reversed = (_, value) =>
      value && typeof value === "object" && !Array.isArray(value)
        ? Object.fromEntries(Object.entries(value).reverse())
        : value;
    await fc.assert(
      fc.property(values, (value) => {
        const form = canonical([value]);
        expect(canonical(parseStrictJson(JSON.stringify([value], reversed)))).toBe(form);
        expect(canonical(parseStrictJson(form))).toBe(form);
      }),
      seeded,
    );
  });

  it("treats __proto__ and toJSON as ordinary members", () => {
    const value = parseStrictJson('{"toJSON":{"b":1,"a":2},"__proto__":{"polluted":true},"A":0}');
    expect(canonical(value)).toBe('{"A":0,"__proto__":{"polluted":true},"toJSON":{"a":2,"b":1}}');
    expect(value.polluted).toBeUndefined();
  });
});

describe.runIf(needs("RFC 8785 cases", "the outside vectors", vectorsFolder))("RFC 8785 cases", () => {
  const read = (...path) => readFileSync(join(vectorsFolder, "rfc8785-jcs", ...path), "utf8");

  it("documents", () => {
    const names = readdirSync(join(vectorsFolder, "rfc8785-jcs", "input"));
    expect(names).toHaveLength(6);
    for (const name of names) expect(canonical(JSON.parse(read("input", name)))).toBe(read("output", name));
  });

  it("numbers", () => {
    for (const line of read("es6-number-samples.csv").trim().split("\n")) {
      const [hex, expected] = line.split(",");
      expect(canonical([Buffer.from(hex.padStart(16, "0"), "hex").readDoubleBE()])).toBe(`[${expected}]`);
    }
  });
});

import { createPublicKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { isNoteSignedBy, parseCheckpoint, signedNote, verifyCheckpoint } from "../../src/evidence/checkpoint.js";
import { EvidenceError } from "../../src/evidence/format.js";
import { needs, vectorsFolder } from "../support/needs.js";
import { defaultKey, noteOf, testKey } from "./forge.js";

const keys = { default: defaultKey.pem };
const note = noteOf({ size: 12, root: Buffer.alloc(32, 7) });

describe.runIf(needs("C2SP cases", "the outside vectors", vectorsFolder))("C2SP cases", () => {
  const read = (name) => readFileSync(join(vectorsFolder, "c2sp-signed-note", name), "utf8");

  it("verifies the example note, and writes it again byte for byte", () => {
    const [, name, encoded] = /^([^+]+)\+\w+\+(.+)$/.exec(read("example.vkey").trim());
    const x = Buffer.from(encoded, "base64").subarray(1).toString("base64url");
    const key = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" });
    const pem = key.export({ type: "spki", format: "pem" });
    const example = read("example.note");

    expect(isNoteSignedBy(example, name, pem)).toBe(true);
    expect(isNoteSignedBy(example.replace("message", "massage"), name, pem)).toBe(false);
    expect(isNoteSignedBy(example, name, defaultKey.pem)).toBe(false);
    const signature = Buffer.from(example.split(" ").at(-1), "base64").subarray(4);
    expect(signedNote("This is an example message.\n", name, pem, signature)).toBe(example);
  });

  it("parses the example checkpoint", () => {
    expect(parseCheckpoint(read("checkpoint-parse-only.txt"))).toEqual({
      origin: "example.com/behind-the-sofa",
      size: 20852163,
      root: Buffer.from("CsUYapGGPo4dkMgIAUqom/Xajj7h2fB2MPA3j2jxq2I=", "base64"),
    });
  });
});

it("reads back any checkpoint that it wrote", async () => {
  const checkpoints = fc.record(
    {
      origin: fc.domain(),
      size: fc.maxSafeNat(),
      root: fc.uint8Array({ minLength: 32, maxLength: 32 }).map(Buffer.from),
    },
    { noNullPrototype: true },
  );
  await fc.assert(
    fc.property(checkpoints, (checkpoint) => {
      expect(verifyCheckpoint(noteOf(checkpoint, defaultKey, checkpoint.origin), keys)).toEqual(checkpoint);
    }),
    { seed: 1 },
  );
});

it("refuses every edit of a note, always with its own error", async () => {
  const insertions = fc.oneof(fc.string({ unit: "binary", maxLength: 2 }), fc.constantFrom("\n", " ", "=", "0", ""));
  await fc.assert(
    fc.property(fc.nat(note.length), fc.nat(2), insertions, (at, removed, inserted) => {
      const edited = note.slice(0, at) + inserted + note.slice(at + removed);
      fc.pre(edited !== note);
      expect(() => verifyCheckpoint(edited, keys)).toThrow(EvidenceError);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

it.each([
  ["another key", noteOf({ size: 1, root: Buffer.alloc(32) }, testKey("stranger")), "not signed by a given key"],
  ["CRLF", note.replaceAll("\n", "\r\n"), "carriage return"],
  ["a size past 2^53", note.replace("\n12\n", "\n9007199254740993\n"), "below 2^53"],
  ["a short root", noteOf({ size: 1, root: Buffer.alloc(31) }), "not 32 bytes"],
  ["a flood of signatures", note + `${note.split("\n").at(-2)}\n`.repeat(100), "more than 100 signatures"],
])("names the cause for %s", (_, text, cause) => {
  expect(() => verifyCheckpoint(text, keys)).toThrow(cause);
});

it("does not write a note that could not be read", () => {
  expect(() => signedNote("text\n", "two words", defaultKey.pem, Buffer.alloc(64))).toThrow("space");
});

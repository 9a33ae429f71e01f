/** Checkpoints as C2SP signed notes: c2sp.org/tlog-checkpoint and c2sp.org/signed-note. */
import { hash, verify } from "node:crypto";
import { decodeBase64, ensure } from "./format.js";
import { ed25519PublicKey, type Keys, listKeys, rawPublicKey } from "./keys.js";
import type { Tree } from "./merkle.js";

export interface Checkpoint extends Tree {
  origin: string;
}

export const MAX_NOTE_BYTES = 64 * 1024;
const MAX_SIGNATURES = 100;
const ED25519_TYPE = Buffer.of(1);
const KEY_HINT_BYTES = 4;
const KEY_NAME = /^[^\s+\p{Cc}]+$/u;

/** The text that is signed. */
export function checkpointText({ origin, size, root }: Checkpoint): string {
  return `${origin}\n${size}\n${root.toString("base64")}\n`;
}

/** `signature` is the Ed25519 signature of `text`. A checkpoint's key name is its origin. */
export function signedNote(text: string, keyName: string, publicKeyPem: string, signature: Buffer): string {
  ensure(KEY_NAME.test(keyName), "the name of a note's key cannot be empty or hold a space or a plus sign");
  const hinted = Buffer.concat([keyHint(keyName, publicKeyPem), signature]);
  return `${text}\n— ${keyName} ${hinted.toString("base64")}\n`;
}

/** Reads a checkpoint without verifying it. Throws `EvidenceError` on a malformed one. */
export function parseCheckpoint(note: string): Checkpoint {
  const [origin, size = "", root, ...extensions] = parseNote(note).text.slice(0, -1).split("\n");
  ensure(origin && root && !extensions.includes(""), "the checkpoint does not have an origin, a size and a root");
  ensure(
    /^(0|[1-9]\d*)$/.test(size) && Number.isSafeInteger(Number(size)),
    "the checkpoint's size is not a whole number below 2^53",
  );
  const checkpoint = { origin, size: Number(size), root: decodeBase64(root, "the checkpoint's root") };
  ensure(checkpoint.root.length === 32, "the checkpoint's root is not 32 bytes");
  return checkpoint;
}

/** Reads a checkpoint, and throws `EvidenceError` unless one of the keys signed it. */
export function verifyCheckpoint(note: string, keys: Keys): Checkpoint {
  const checkpoint = parseCheckpoint(note);
  ensure(
    listKeys(keys).some(({ pem }) => isNoteSignedBy(note, checkpoint.origin, pem)),
    "the checkpoint is not signed by a given key",
  );
  return checkpoint;
}

/** Signatures by other keys, such as a witness's, are passed over, as the format requires. */
export function isNoteSignedBy(note: string, keyName: string, publicKeyPem: string): boolean {
  const { text, signatures } = parseNote(note);
  const hint = keyHint(keyName, publicKeyPem);
  const own = signatures.filter((line) => line.keyName === keyName && line.hint.equals(hint));
  const key = ed25519PublicKey(publicKeyPem);
  return own.length > 0 && own.every(({ signature }) => verify(null, Buffer.from(text), key, signature));
}

interface NoteSignature {
  keyName: string;
  hint: Buffer;
  signature: Buffer;
}

function parseNote(note: string): { text: string; signatures: NoteSignature[] } {
  ensure(Buffer.byteLength(note) <= MAX_NOTE_BYTES, `the checkpoint is longer than ${MAX_NOTE_BYTES} bytes`);
  ensure(
    note.isWellFormed() && !/[^\n -\u{10ffff}]/u.test(note),
    "the checkpoint holds a control character, such as a carriage return",
  );
  const blankLine = note.lastIndexOf("\n\n");
  ensure(blankLine >= 0 && note.endsWith("\n"), "the checkpoint is not a signed note, or is cut short");
  const lines = note.slice(blankLine + 2, -1).split("\n");
  ensure(lines.length <= MAX_SIGNATURES, `the checkpoint has more than ${MAX_SIGNATURES} signatures`);
  return { text: note.slice(0, blankLine + 1), signatures: lines.map(parseSignatureLine) };
}

function parseSignatureLine(line: string): NoteSignature {
  const [dash, keyName = "", encoded, ...rest] = line.split(" ");
  ensure(dash === "—" && KEY_NAME.test(keyName) && rest.length === 0, "the checkpoint has a malformed signature line");
  const bytes = decodeBase64(encoded, "the checkpoint's signature");
  ensure(bytes.length > KEY_HINT_BYTES, "the checkpoint's signature is cut short");
  return { keyName, hint: bytes.subarray(0, KEY_HINT_BYTES), signature: bytes.subarray(KEY_HINT_BYTES) };
}

function keyHint(keyName: string, publicKeyPem: string): Buffer {
  const named = Buffer.concat([Buffer.from(`${keyName}\n`), ED25519_TYPE, rawPublicKey(publicKeyPem)]);
  return hash("sha256", named, "buffer").subarray(0, KEY_HINT_BYTES);
}

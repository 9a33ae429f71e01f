/** Everything that can be checked of one line by itself. It is nearly all of the work, so threads share it. */
import sodium from "sodium-native";
import type { ExportLine } from "../evidence/export-line.js";
import { EvidenceError, ensure, ensureOnly, isObject, quoted } from "../evidence/format.js";
import type { Definition, GovernanceContents } from "../evidence/governance-documents.js";
import { MAX_DOCUMENT_BYTES, MAX_DOCUMENT_NESTING, parseStrictJson } from "../evidence/json.js";
import { rawPublicKey } from "../evidence/keys.js";
import { hashMemberOf, type Kind, signedBytes } from "../evidence/seal.js";
import { isKind, SUBJECTS, type Unsealed, unseal } from "../evidence/unseal.js";
import { Policies } from "./policies.js";
import { describe, type Step, stepOf, type TransactionParts } from "./steps.js";

export type GovernanceParts = Unsealed<keyof GovernanceContents>;

export type Inspected = { index: number; kind: Kind; hash: string } & (
  | { absent: "withheld" | "erased" }
  | { step: Step }
  /** Its signature is not checked yet, since a key's document may bring the key. */
  | { governance: GovernanceParts }
);

/** What governance documents establish. Neither ever changes, so an inspector that lags is never wrong. */
export type Lesson = { keyId: string; pem: string } | { revisionHash: string; definition: Definition };

const LINE_MEMBERS = ["index", "kind", "hash"];
const BLANK_BYTES = [0x09, 0x0d, 0x20];

export class Inspector {
  readonly lessons: Lesson[] = [];
  /** Whether steps carry their transaction's content. */
  readonly describes: boolean;
  readonly #keys = new Map<string, Buffer>();
  readonly #policies = new Policies();

  constructor(describes: boolean) {
    this.describes = describes;
  }

  learn(lesson: Lesson): void {
    if ("pem" in lesson) this.#keys.set(lesson.keyId, rawPublicKey(lesson.pem));
    else this.#policies.add(lesson.revisionHash, lesson.definition);
    this.lessons.push(lesson);
  }

  /** Undefined for a blank line. Throws on a line that does not hold, or that needs a lesson not yet learnt. */
  inspect(bytes: Buffer): Inspected | undefined {
    if (bytes.length > MAX_DOCUMENT_BYTES) throw new EvidenceError(`the line is over ${MAX_DOCUMENT_BYTES} bytes long`);
    if (bytes.every((byte) => BLANK_BYTES.includes(byte))) return undefined;
    const line = parseLine(bytes);
    const { index, kind, hash } = line;
    if (line.document === undefined) return { index, kind, hash, absent: absenceOf(line) };

    const beside = kind === "intent" ? ["document", "transaction", "decision"] : ["document"];
    ensureOnly(line, [...LINE_MEMBERS, ...beside], "the line");
    const parts = unseal(line.document);
    ensure(parts.kind === kind, `the line says ${kind}, but its document is of kind ${parts.kind}`);
    ensure(parts.statedHash === parts.hash, `the ${kind} was altered: ${hashMemberOf(kind)} is not its content's hash`);
    ensure(hash === parts.hash, `the ${kind} was altered or replaced: the line's hash is not its content's hash`);
    if (SUBJECTS[kind] === "governance") return { index, kind, hash, governance: parts as GovernanceParts };

    this.ensureSigned(parts);
    const step = stepOf(parts as TransactionParts, line, this.#policies);
    if (this.describes) step.description = describe(parts as TransactionParts, line);
    return { index, kind, hash, step };
  }

  ensureSigned(parts: Unsealed): void {
    const { keyId } = parts.signature;
    const key = this.#keys.get(keyId);
    if (!key) throw new EvidenceError(`it is signed by ${quoted(keyId)}, which no earlier key document introduces`);
    if (!sodium.crypto_sign_verify_detached(parts.signatureBytes, signedBytes(parts), key)) {
      throw new EvidenceError(`the ${parts.kind}'s signature does not verify with the key ${quoted(keyId)}`);
    }
  }
}

function parseLine(bytes: Buffer): ExportLine {
  const line = parseStrictJson(bytes, MAX_DOCUMENT_NESTING);
  ensure(isObject(line), "the line is not a JSON object");
  ensure(Number.isSafeInteger(line.index), "the line has no index");
  ensure(isKind(line.kind), "the line has no known kind");
  ensure(typeof line.hash === "string" && /^[0-9a-f]{64}$/.test(line.hash), "the line has no SHA-256 hash");
  return line as unknown as ExportLine;
}

function absenceOf(line: ExportLine): "withheld" | "erased" {
  const absence = line.withheld === true ? "withheld" : "erased";
  ensure(line[absence] === true, "the line has no document");
  ensureOnly(line, [...LINE_MEMBERS, absence], "the line");
  const allowed =
    absence === "withheld"
      ? line.kind === "authorization"
      : SUBJECTS[line.kind] === "transaction" && line.kind !== "erasure";
  ensure(allowed, `a document of kind ${line.kind} cannot be ${absence}`);
  return absence;
}

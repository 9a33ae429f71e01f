/** Builds an export from documents signed with the deployment's own keys, as a dishonest operator could. */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { audit, writeExport } from "../../src/audit/index.js";
import { leafBytes, leafHash } from "../../src/evidence/merkle.js";
import { approvalStatement, signVerdict } from "../../src/evidence/verdict.js";
import {
  defaultKey,
  definition,
  hashIn,
  noteOf,
  ORIGIN,
  release,
  request,
  rootOf,
  seal,
  testKey,
  time,
} from "../evidence/forge.js";

export const keys = { default: defaultKey.pem };
export const FIRST_FILE = "documents-000001.jsonl";
const author = { name: "operator", verified: false };

export function temporaryFolder() {
  const dir = mkdtempSync(join(tmpdir(), "counterfoil-audit-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** Changes an export's lines of text in place. */
export function editLines(dir, edit) {
  const file = join(dir, FIRST_FILE);
  writeFileSync(file, `${edit(readFileSync(file, "utf8").trimEnd().split("\n")).join("\n")}\n`);
}

export class History {
  lines = [];
  /** Signs whatever comes next. */
  key = defaultKey;

  constructor() {
    this.addKey(defaultKey);
    this.govern("revision", { definition });
  }

  add(kind, document, beside = {}) {
    this.lines.push({ kind, hash: hashIn(document), document, ...beside });
    return document;
  }

  govern(kind, content, key = this.key) {
    return this.add(kind, seal(kind, { kind, origin: ORIGIN, author, createdAt: time(-60), ...content }, key));
  }

  addKey({ keyId, pem }, more = {}, signer = this.key) {
    return this.govern("key", { change: "ADDED", keyId, pem, ...more }, signer);
  }

  revokeKey({ keyId, pem }) {
    return this.govern("key", { change: "REVOKED", keyId, pem });
  }

  changePerson(name, traits = {}, more = {}) {
    return this.govern("caller", { change: "ADDED", caller: person(name, traits), ...more });
  }

  about(kind, businessTransactionId, content) {
    return this.add(kind, seal(kind, { kind, businessTransactionId, createdAt: time(), ...content }, this.key));
  }

  /** Logs an authorization and an intent, and returns them with the record that could follow. */
  begin(asked, changes = {}) {
    const documents = release(asked, this.key, changes);
    this.add("authorization", documents.authorization);
    this.add("intent", documents.intent, asked);
    return documents;
  }

  execute(asked, changes = {}) {
    return this.add("trust-record", this.begin(asked, changes).record);
  }

  /** Returns what a later document about it needs. */
  loseAnswer(id) {
    const { intentHash } = this.begin(request(id)).intent;
    this.about("notice", id, { intentHash, event: "CALL_BROKE", reason: "The connection was reset." });
    return { intentHash, createdAt: time(300), note: "Checked the provider's statement." };
  }

  askApproval(asked, more = {}) {
    const content = { ...asked, approvers: { role: "manager", count: 2 }, expiresAt: time(3600), ...more };
    return this.about("approval-request", asked.transaction.businessTransactionId, content);
  }

  giveVerdict(waiting, approver, { signer = approver, createdAt = time(), ...members } = {}) {
    const statement = { ...approvalStatement(ORIGIN, waiting, { approver, verdict: "APPROVE" }), ...members };
    const verdict = signVerdict(statement, testKey(signer).privatePem);
    this.about("approval", waiting.businessTransactionId, { ...verdict, createdAt });
    return verdict;
  }

  /** Erases the last `count` lines. */
  erase(id, count, edit = (note) => note) {
    const erased = this.lines.splice(-count).map(({ kind, hash }) => ({ kind, hash }));
    this.lines.push(...erased.map((leaf) => ({ ...leaf, erased: true })));
    this.about(
      "erasure",
      id,
      edit({ erased, state: "FINALIZED", executionStatus: "EXECUTED", settledAt: time(1), author }),
    );
  }

  checkpoint(key = this.key) {
    const root = rootOf(this.lines.map(({ kind, hash }) => leafHash(leafBytes(kind, hash))));
    return noteOf({ size: this.lines.length, root }, key);
  }

  async export(checkpoint = this.checkpoint()) {
    const dir = temporaryFolder();
    await writeExport(dir, {
      checkpoint,
      size: this.lines.length,
      lines: [this.lines.map((line, index) => ({ index, ...line }))],
    });
    return dir;
  }

  async audit(options = {}) {
    return audit({ dir: await this.export(), keys, ...options });
  }
}

export function person(name, traits = {}) {
  return { name, human: true, actions: [], roles: ["manager"], publicKey: testKey(name).pem, passkeys: [], ...traits };
}

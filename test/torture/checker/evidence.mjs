/** An export, read without the product's lifecycle or Merkle code, so that a mistake there cannot hide itself. */
import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const isOutcome = (status) => status !== "PENDING" && status !== "UNKNOWN";
export const isNothing = (status) => status === "FAILED" || status === "NOT_EXECUTED";

/** The status that each kind of document claims, if any. */
const CLAIMS = {
  "approval-request": () => "PENDING",
  intent: () => "PENDING",
  refusal: () => "NOT_EXECUTED",
  notice: ({ event }) => (event === "NOT_RELEASED" ? "NOT_EXECUTED" : "UNKNOWN"),
  "trust-record": ({ execution }) => execution.status,
  resolution: ({ resolution }) => resolution,
  finding: ({ status }) => status,
  recovered: ({ executionStatus }) => executionStatus,
};

/** `histories` is by id, in order of arrival. Each intent comes with the governance that was logged before it. */
export function readEvidence(dir) {
  const files = readdirSync(dir).filter((name) => name.endsWith(".jsonl"));
  const lines = files.sort().flatMap((name) => {
    const texts = readFileSync(join(dir, name), "utf8").split("\n");
    return texts.filter(Boolean).map((text) => JSON.parse(text));
  });

  const histories = new Map();
  const pauses = [];
  let inForce = { actions: {}, callers: {} };
  for (const line of lines) {
    const { kind, document, index } = line;
    if (kind === "revision") inForce = { ...inForce, actions: document.definition.actions };
    if (kind === "pause") pauses.push({ ...document, index });
    if (kind === "caller") {
      const { caller, change } = document;
      const callers = { ...inForce.callers, [caller.name]: change === "REVOKED" ? undefined : caller };
      inForce = { ...inForce, callers };
    }
    const id = (document?.payload ?? document)?.businessTransactionId;
    if (id === undefined) continue;
    if (!histories.has(id)) histories.set(id, { id, arrival: index, claims: [] });
    follow(histories.get(id), line, inForce);
  }
  return { lines, histories, pauses, hashes: new Set(lines.map((line) => line.hash)) };
}

function follow(history, line, inForce) {
  const { kind, document, index } = line;
  history.transaction ??= line.transaction ?? document.transaction;
  history.caller ??= ((line.decision ?? document.decision)?.caller ?? document.caller)?.id;
  if (kind === "authorization") history.authorization = document;
  if (kind === "approval-request") history.request = document;
  if (kind === "refusal") history.refusal = document;
  if (kind === "intent") history.intent = { ...document, ...inForce, index, decision: line.decision };

  const status = CLAIMS[kind]?.(document);
  if (!status) return;
  const byPerson = kind === "resolution" || kind === "recovered" || document.source === "PERSON";
  // A record that was signed late bears the time of its repair, but took effect when the answer came.
  const at = Date.parse(document.execution?.answeredAt ?? document.createdAt);
  history.claims.push({ kind, status, byPerson, at });
}

/** The RFC 6962 root of the first `size` lines, for any `size`. */
export function rootsOf(lines, leafBytes) {
  const digest = (prefix, ...parts) => hash("sha256", Buffer.concat([Buffer.of(prefix), ...parts]), "buffer");
  const known = new Map();
  const root = (start, end) => {
    if (end - start === 1) return digest(0, leafBytes(lines[start].kind, lines[start].hash));
    const name = `${start}-${end}`;
    const split = start + 2 ** (31 - Math.clz32(end - start - 1));
    if (!known.has(name)) known.set(name, digest(1, root(start, split), root(split, end)));
    return known.get(name);
  };
  return (size) => (size > 0 && size <= lines.length ? root(0, size).toString("base64") : undefined);
}

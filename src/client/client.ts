/** A method for each of the gateway's routes. */
import { createPublicKey, type webcrypto } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type * as Requests from "../api/requests.js";
import type * as Views from "../api/views.js";
import { hashOf } from "../evidence/canonical.js";
import type { SignedVerdict, Verdict } from "../evidence/documents.js";
import { EvidenceError, isObject } from "../evidence/format.js";
import type { Receipt } from "../evidence/receipt.js";
import type { Intent, TrustRecord } from "../evidence/seal.js";
import { approvalStatement, type Statement, signVerdict } from "../evidence/verdict.js";
import { type Call, type ClientOptions, Connection, isPassing } from "./connection.js";
import { segment, withQuery } from "./encode.js";
import { CounterfoilError, invalid, within } from "./errors.js";
import { isOutcomeOf, isSettled, type Outcome } from "./outcome.js";

/** `parameters` and `signals` take any plain data, so that values typed by an interface fit. */
export interface ExecuteRequest extends Omit<Requests.ExecuteRequest, "parameters" | "signals"> {
  parameters: object;
  signals?: object;
}
export type DryRunRequest = Omit<ExecuteRequest, "businessTransactionId"> & { businessTransactionId?: string };
export type PageQuery = Partial<Requests.PageQuery>;
export type TransactionQuery = Partial<Requests.TransactionQuery>;

export interface WaitOptions {
  /** Default: no end. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface VerdictOptions {
  /** The person's Ed25519 key, as PEM. It never leaves this process. */
  privateKey: string;
  reason?: string;
}

export interface Readiness {
  status: "READY" | "NOT_READY";
  reason?: string;
  paused?: string;
}

/** Under the idle time-out of common proxies. */
const LONGEST_HOLD_MS = 25_000;
const LEAST_POLL_MS = 500;
const SEND_AGAIN = "Send the same request again with the same businessTransactionId, and never under a new one.";
const READ_AGAIN = "Read it again to see where it stands.";

export class CounterfoilClient {
  readonly #connection: Connection;

  constructor(options: ClientOptions = {}) {
    this.#connection = new Connection(options);
  }

  /** Asks for an action. It is released at most once, however often this is called with the same id. */
  async execute(request: ExecuteRequest, { signal }: { signal?: AbortSignal } = {}): Promise<Outcome> {
    const { businessTransactionId } = request;
    const ifLost = { nextStep: SEND_AGAIN, businessTransactionId };
    return this.#outcome(businessTransactionId, { method: "POST", path: "/execute", body: request, ifLost, signal });
  }

  /** What would happen to a request. Nothing is released, reserved or stored. */
  dryRun(request: DryRunRequest): Promise<Views.DryRunAnswer> {
    return this.#connection.call({ method: "POST", path: "/dry-run", body: request });
  }

  transaction(id: string): Promise<Outcome> {
    return this.#read(id, 0);
  }

  /** Waits while the status is PENDING or UNKNOWN, through outages. When time runs out it gives the latest outcome. */
  async wait(id: string, { timeoutMs = Infinity, signal }: WaitOptions = {}): Promise<Outcome> {
    const deadline = performance.now() + within("timeoutMs", timeoutMs, 0, Infinity);
    const leftMs = (): number => Math.ceil(deadline - performance.now());
    let latest = await this.#read(id, 0, signal);
    while (!isSettled(latest) && leftMs() > 0) {
      const nextPollAt = performance.now() + Math.min(LEAST_POLL_MS, leftMs());
      try {
        latest = await this.#read(id, Math.min(Math.max(leftMs(), 1), LONGEST_HOLD_MS), signal);
      } catch (error) {
        if (!(error instanceof CounterfoilError && isPassing(error))) throw error;
      }
      // A node that is down, or shutting down, holds nothing.
      if (!isSettled(latest)) await sleep(Math.max(nextPollAt - performance.now(), 0));
    }
    return latest;
  }

  /** Newest first. */
  transactions(query: TransactionQuery = {}): Promise<Views.TransactionPage> {
    return this.#get("/transactions", query);
  }

  async timeline(id: string): Promise<Views.Timeline> {
    return this.#get(`/transactions/${segment(id)}/timeline`);
  }

  async trustRecord(id: string): Promise<TrustRecord> {
    return this.#get(`/trust-records/${segment(id)}`);
  }

  async receipt(id: string): Promise<Receipt> {
    return this.#get(`/receipts/${segment(id)}`);
  }

  /** Who this key is, and the actions that it may invoke. */
  me(): Promise<Views.Identity> {
    return this.#get("/me");
  }

  async executionIntent(id: string): Promise<Views.IntentView> {
    return this.#get(`/execution-intents/${segment(id)}`);
  }

  /** Asks the gateway. To rely on nobody, use `counterfoil/verify`. */
  verifyExecutionIntent(intent: Intent): Promise<{ valid: boolean }> {
    return this.#connection.call({ method: "POST", path: "/execution-intents/verify", body: intent });
  }

  unfinalizedExecutionIntents(limit?: number, cursor?: string): Promise<Views.IntentPage> {
    return this.#get("/execution-intents/unfinalized", { limit, cursor });
  }

  async finalizeExecutionIntent(id: string): Promise<Views.FinalizeAnswer> {
    return this.#change(`/execution-intents/${segment(id)}/finalize`);
  }

  async resolveExecutionIntent(id: string, found: Requests.ResolveRequest): Promise<Views.ResolveAnswer> {
    return this.#change(`/execution-intents/${segment(id)}/resolve`, found);
  }

  /** The operators' list, oldest first. */
  attention(query: PageQuery = {}): Promise<Views.AttentionPage> {
    return this.#get("/attention", query);
  }

  async probe(id: string): Promise<Outcome & Views.ProbeAnswer> {
    return this.#change(`/execution-intents/${segment(id)}/probe`);
  }

  async correct(id: string, found: Requests.CorrectRequest): Promise<Outcome> {
    return this.#change(`/execution-intents/${segment(id)}/correct`, found);
  }

  async acknowledge(id: string, request: Requests.AcknowledgeRequest = {}): Promise<Outcome> {
    return this.#change(`/execution-intents/${segment(id)}/acknowledge`, request);
  }

  approvals(query: PageQuery = {}): Promise<Views.ApprovalPage> {
    return this.#get("/approvals", query);
  }

  async approval(id: string): Promise<Views.ApprovalView> {
    return this.#get(`/approvals/${segment(id)}`);
  }

  /** Signs exactly the request that the person was shown, as `approval` or `approvals` gave it. */
  approve(shown: Views.ApprovalView, options: VerdictOptions): Promise<Outcome> {
    return this.#decideRequest(shown, "APPROVE", options);
  }

  reject(shown: Views.ApprovalView, options: VerdictOptions): Promise<Outcome> {
    return this.#decideRequest(shown, "REJECT", options);
  }

  async withdraw(id: string): Promise<Outcome> {
    return this.#change(`/approvals/${segment(id)}/withdraw`);
  }

  /** Changes to the rules or the admins that wait for admins' signatures. */
  changes(): Promise<{ changes: Views.ChangeView[] }> {
    return this.#get("/changes");
  }

  approveChange(shown: Views.ChangeView, options: VerdictOptions): Promise<Views.ChangeAnswer> {
    return this.#decideChange(shown, "APPROVE", options);
  }

  rejectChange(shown: Views.ChangeView, options: VerdictOptions): Promise<Views.ChangeAnswer> {
    return this.#decideChange(shown, "REJECT", options);
  }

  /** Without `action`, it pauses all. */
  pause(request: Requests.PauseRequest = {}): Promise<Views.PauseView> {
    return this.#change("/pause", request);
  }

  resume(request: Requests.PauseRequest = {}): Promise<Views.PauseView> {
    return this.#change("/resume", request);
  }

  overview(query: { hours?: number } = {}): Promise<Views.Overview> {
    return this.#get("/overview", query);
  }

  async key(keyId = "default"): Promise<Views.KeyView> {
    return this.#get(`/keys/${segment(keyId)}`);
  }

  /** The public keys that are not revoked, as PEM by key id: the form that `counterfoil/verify` takes. */
  async keys(): Promise<Record<string, string>> {
    const { keys } = await this.#get<{ keys: (webcrypto.JsonWebKey & { kid: string })[] }>("/.well-known/jwks.json");
    const pemOf = (key: webcrypto.JsonWebKey): string =>
      createPublicKey({ key, format: "jwk" }).export({ type: "spki", format: "pem" }).toString();
    return Object.fromEntries(keys.map((key) => [key.kid, pemOf(key)]));
  }

  /** The log's latest checkpoint, as a signed note. */
  checkpoint(): Promise<string> {
    return this.#text("/log/checkpoint");
  }

  /** Proof that the log of size `to` only adds to the log of size `from`. */
  consistency(from: number, to: number): Promise<{ proof: string[] }> {
    return this.#get("/log/consistency", { from, to });
  }

  health(): Promise<{ status: "UP" }> {
    return this.#get("/health");
  }

  ready(): Promise<Readiness> {
    const accepts = (body: unknown): boolean => isObject(body) && /^(NOT_)?READY$/.test(String(body.status));
    return this.#connection.call({ method: "GET", path: "/ready", accepts });
  }

  /** In Prometheus's text format. */
  metrics(): Promise<string> {
    return this.#text("/metrics");
  }

  async #read(id: string, heldMs: number, signal?: AbortSignal): Promise<Outcome> {
    const path = withQuery(`/transactions/${segment(id)}`, { wait: heldMs > 0 ? heldMs / 1000 : undefined });
    return this.#outcome(id, { method: "GET", path, heldMs, signal });
  }

  #outcome(id: string, call: Call): Promise<Outcome> {
    return this.#connection.call({ ...call, accepts: (body) => isOutcomeOf(id, body) });
  }

  #get<Value>(path: string, query: object = {}): Promise<Value> {
    return this.#connection.call({ method: "GET", path: withQuery(path, query) });
  }

  #text(path: string): Promise<string> {
    const accepts: Call["accepts"] = (_body, { status, headers }) =>
      status === 200 && String(headers["content-type"]).startsWith("text/plain");
    return this.#connection.call({ method: "GET", path, accepts });
  }

  #change<Value>(path: string, body?: object): Promise<Value> {
    return this.#connection.call({ method: "POST", path, body, ifLost: { nextStep: READ_AGAIN } });
  }

  async #decideRequest(shown: Views.ApprovalView, verdict: Verdict, options: VerdictOptions): Promise<Outcome> {
    if (!shown?.request) throw invalid("Give the request that was shown, as approval(id) returns it.");
    const { origin, request } = shown;
    const { name: approver } = await this.me();
    const statement = approvalStatement(origin, request, { approver, verdict, reason: options.reason });
    const path = `/approvals/${segment(request.businessTransactionId)}/${verdict.toLowerCase()}`;
    return this.#change(path, signed(statement, options));
  }

  async #decideChange(shown: Views.ChangeView, verdict: Verdict, options: VerdictOptions): Promise<Views.ChangeAnswer> {
    if (!shown?.proposal) throw invalid("Give the change that was shown, as changes() lists it.");
    const { origin, name: approver } = await this.me();
    const proposalHash = hashOf(shown.proposal);
    const statement = { origin, proposalHash, approver, verdict, reason: options.reason };
    return this.#change(`/changes/${proposalHash}/${verdict.toLowerCase()}`, signed(statement, options));
  }
}

function signed(statement: Statement, { privateKey }: VerdictOptions): SignedVerdict<Statement> {
  try {
    return signVerdict(statement, privateKey);
  } catch (error) {
    const why =
      error instanceof EvidenceError ? error.message : "the key is not an unencrypted private key in PEM form";
    throw invalid(`The verdict could not be signed: ${why}.`);
  }
}

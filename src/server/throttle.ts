/** Bounds the work that a node takes on, so that overload is a quick refusal and never a lost answer. */
import { GatewayError } from "../api/errors.js";
import type { ExecuteRequest } from "../api/requests.js";
import type { TransactionAnswer } from "../api/views.js";
import type { ServerSettings } from "../config/types.js";
import type { Caller } from "../evidence/governance-documents.js";
import type { Gateway } from "../gateway/gateway.js";

/** A request is held several times over while it is worked on, so a count alone would not bound memory. */
const MAX_LARGE_BODY_BYTES = 128 * 1024 * 1024;

/** What a refusal's Retry-After asks for. */
const COOL_DOWN_MS = 1_000;
/** With fewer requests in flight than this, refusals are too few to starve anything. */
const CROWDED = 500;

interface Bucket {
  tokens: number;
  at: number;
}

/** HTTP and MCP both come through here. */
export class Throttle {
  readonly #gateway: Gateway;
  readonly #settings: ServerSettings;
  readonly #onOutcome: (outcome: string, seconds?: number) => void;
  readonly #buckets = new Map<string, Bucket>();
  readonly #refusedAt = new WeakMap<object, number>();
  #waiting = 0;
  #largeBodyBytes = 0;
  inFlight = 0;
  draining = false;

  constructor(gateway: Gateway, settings: ServerSettings, onOutcome: (outcome: string, seconds?: number) => void) {
    this.#gateway = gateway;
    this.#settings = settings;
    this.#onOutcome = onOutcome;
  }

  async execute(caller: Caller, request: ExecuteRequest): Promise<TransactionAnswer> {
    const startedAt = performance.now();
    let outcome = "INTERNAL_ERROR";
    try {
      const answer = await this.work(() => this.#gateway.execute(caller, request));
      outcome = answer.code ?? answer.executionStatus;
      return answer;
    } catch (error) {
      if (error instanceof GatewayError) {
        outcome = error.code;
        error.details.businessTransactionId = request.businessTransactionId;
      }
      throw error;
    } finally {
      this.#onOutcome(outcome, (performance.now() - startedAt) / 1000);
    }
  }

  async work<Result>(run: () => Promise<Result>): Promise<Result> {
    const { maxInFlight } = this.#settings;
    if (this.draining) throw new GatewayError("OVERLOADED", "This node is shutting down.");
    if (this.inFlight + this.#gateway.status.heldWrites() >= maxInFlight) {
      throw new GatewayError("OVERLOADED", `This node already has ${maxInFlight} requests in flight.`);
    }
    this.inFlight++;
    try {
      return await run();
    } finally {
      this.inFlight--;
    }
  }

  /** Waiters have a bound of their own, so that they never crowd out releases. */
  async wait(caller: Caller, id: string, waitMs: number, readerLeft?: AbortSignal): Promise<TransactionAnswer> {
    const { maxInFlight } = this.#settings;
    if (waitMs > 0 && this.#waiting >= maxInFlight) {
      throw new GatewayError("OVERLOADED", `This node already has ${maxInFlight} requests waiting.`);
    }
    this.#waiting++;
    try {
      return await this.#gateway.transaction(caller, id, waitMs, readerLeft);
    } finally {
      this.#waiting--;
    }
  }

  refused(connection: object): void {
    this.#refusedAt.set(connection, performance.now());
  }

  /**
   * Clients that resend at once would have the node spend all its time on refusals, and starve what it admitted.
   * So while it is crowded, a connection that was just refused waits out its Retry-After before it is heard again.
   */
  coolDownMs(connection: object): number {
    if (this.inFlight < CROWDED) return 0;
    return (this.#refusedAt.get(connection) ?? Number.NEGATIVE_INFINITY) + COOL_DOWN_MS - performance.now();
  }

  /** Returns the function that frees the room again. */
  makeRoomFor(bodyBytes: number): () => void {
    if (this.#largeBodyBytes + bodyBytes > MAX_LARGE_BODY_BYTES) {
      throw this.#turnAway(
        new GatewayError("OVERLOADED", "This node already has 128 MiB of large requests in flight."),
      );
    }
    this.#largeBodyBytes += bodyBytes;
    return () => {
      this.#largeBodyBytes -= bodyBytes;
    };
  }

  /** Counts a request that is refused before it is read. */
  #turnAway(refusal: GatewayError): GatewayError {
    this.#onOutcome(refusal.code);
    return refusal;
  }

  /** A token bucket for each caller that has a rate limit. */
  spendRequest({ name }: Caller): void {
    const { rateLimit } = this.#settings;
    if (!rateLimit) return;
    const { perSecond, burst = Math.max(perSecond ?? 1, 1) } = Object.hasOwn(rateLimit.callers, name)
      ? (rateLimit.callers[name] as { perSecond: number; burst?: number })
      : rateLimit;
    if (perSecond === undefined) return;

    const now = performance.now();
    const last = this.#buckets.get(name) ?? { tokens: burst, at: now };
    const tokens = Math.min(burst, last.tokens + ((now - last.at) / 1000) * perSecond);
    if (tokens < 1) {
      const details = { retryAfterSeconds: String(Math.ceil((1 - tokens) / perSecond)) };
      throw this.#turnAway(
        new GatewayError("RATE_LIMITED", `${name} may send ${perSecond} requests a second.`, { details }),
      );
    }
    this.#buckets.set(name, { tokens: tokens - 1, at: now });
  }
}

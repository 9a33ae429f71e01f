/** Calls a gateway, tries again where that may help, and keeps track of whether a request may have arrived. */
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, type Dispatcher } from "undici";
import type { ErrorBody } from "../api/views.js";
import { isObject } from "../evidence/format.js";
import { encodeBody } from "./encode.js";
import {
  type CounterfoilError,
  errorClassFor,
  invalid,
  leavesDoubt,
  NetworkError,
  OutcomeUnknownError,
  within,
} from "./errors.js";
import { type Broken, exchange, type Reply } from "./exchange.js";

export interface ClientOptions {
  /** Default: COUNTERFOIL_URL. */
  endpoint?: string;
  /** Default: COUNTERFOIL_API_KEY. */
  apiKey?: string;
  /** For each attempt. Default: 60,000. */
  timeoutMs?: number;
  /** Attempts after the first. Default: 5. */
  retries?: number;
  /** The longest first pause between attempts. It doubles each time, up to 5 seconds. Default: 200. */
  retryDelayMs?: number;
  /** An undici dispatcher, for a proxy or a private certificate authority. */
  dispatcher?: Dispatcher;
}

export interface Call {
  method: "GET" | "POST";
  path: string;
  body?: unknown;
  /** Set on a call that changes something: what to do if its answer is lost. */
  ifLost?: { nextStep: string; businessTransactionId?: string };
  /** Whether this is the value that was asked for. Default: any JSON object with a status of 200. */
  accepts?: (body: unknown, reply: Reply) => boolean;
  /** How long the gateway was asked to hold its answer. Such a call is one turn of a loop, and is not retried. */
  heldMs?: number;
  signal?: AbortSignal;
}

interface Setback {
  error: CounterfoilError;
  mayHaveActed: boolean;
  retryAfterMs?: number;
}

const LONGEST_PAUSE_MS = 5_000;
const HELD_GRACE_MS = 5_000;
const LONGEST_TIMEOUT_MS = 86_400_000;

export class Connection {
  readonly #origin: string;
  readonly #basePath: string;
  readonly #headers: Record<string, string>;
  readonly #timeoutMs: number;
  readonly #retries: number;
  readonly #retryDelayMs: number;
  readonly #dispatcher: Dispatcher;

  constructor(options: ClientOptions) {
    const url = endpointOf(options.endpoint ?? process.env.COUNTERFOIL_URL);
    const apiKey = (options.apiKey ?? process.env.COUNTERFOIL_API_KEY ?? "").trim();
    if (/[^\x21-\x7e]/.test(apiKey)) throw invalid("The API key holds a space or a character that no key has.");
    this.#origin = url.origin;
    this.#basePath = url.pathname.replace(/\/$/, "");
    this.#headers = { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }) };
    this.#timeoutMs = within("timeoutMs", options.timeoutMs ?? 60_000, 1, LONGEST_TIMEOUT_MS);
    this.#retries = within("retries", options.retries ?? 5, 0, 1_000);
    this.#retryDelayMs = within("retryDelayMs", options.retryDelayMs ?? 200, 0, LONGEST_PAUSE_MS);
    this.#dispatcher = options.dispatcher ?? new Agent({ allowH2: false });
  }

  async call<Value>(call: Call): Promise<Value> {
    const { method, ifLost, signal, accepts = isPlainSuccess, heldMs = 0 } = call;
    const request: Dispatcher.DispatchOptions = {
      origin: this.#origin,
      path: this.#basePath + call.path,
      method,
      headers: this.#headers,
      body: method === "POST" ? encodeBody(call.body ?? {}) : undefined,
      headersTimeout: 0,
      bodyTimeout: 0,
    };
    const retries = heldMs > 0 ? 0 : this.#retries;
    const timeoutMs = heldMs > 0 ? heldMs + HELD_GRACE_MS : this.#timeoutMs;
    signal?.throwIfAborted();

    let mayHaveActed = false;
    for (let attempt = 0; ; attempt++) {
      const result = await exchange(this.#dispatcher, request, timeoutMs, signal);
      const body = "error" in result ? undefined : bodyOf(result);
      if (!("error" in result) && accepts(body, result)) return body as Value;

      const setback = "error" in result ? this.#broken(result) : this.#turnedAway(result, body);
      const { error } = setback;
      mayHaveActed ||= setback.mayHaveActed;
      if (attempt < retries && isPassing(error) && (await this.#pause(attempt, setback, signal))) continue;
      // A later refusal speaks only for its own attempt, unless the id belongs to other content for ever.
      if (ifLost && mayHaveActed && error.code !== "TRANSACTION_ID_REUSED") {
        const message = `The outcome is not known: the request may have taken effect. ${ifLost.nextStep}`;
        throw new OutcomeUnknownError(message, {
          ...ifLost,
          code: "ANSWER_LOST",
          requestId: error.requestId,
          cause: error,
        });
      }
      signal?.throwIfAborted();
      throw error;
    }
  }

  /** False if the caller gave up meanwhile. */
  #pause(attempt: number, { retryAfterMs = 0 }: Setback, signal: AbortSignal | undefined): Promise<boolean> {
    const jittered = this.#retryDelayMs * 2 ** attempt * (0.5 + Math.random() / 2);
    return sleep(Math.min(retryAfterMs + jittered, LONGEST_PAUSE_MS), true, { signal }).catch(() => false);
  }

  #broken({ error, sent }: Broken): Setback {
    return { error: this.#unreachable(error.message || (error as { code?: string }).code, error), mayHaveActed: sent };
  }

  /** The body of a stranger's answer is never quoted: a proxy's error page may echo the key. */
  #turnedAway({ status, headers }: Reply, body: unknown): Setback {
    const retryAfterMs = Math.max(Number(headers["retry-after"]) || 0, 0) * 1000;
    if (!isErrorBody(body)) {
      const what = status >= 300 && status < 400 ? "a redirect, which is never followed" : "not a gateway's answer";
      return { error: this.#unreachable(`HTTP ${status} came back, ${what}`), mayHaveActed: true, retryAfterMs };
    }
    const error = new (errorClassFor(status))(body.error, {
      requestId: headers["x-request-id"]?.toString(),
      ...body,
      status,
    });
    return { error, mayHaveActed: leavesDoubt(body.code), retryAfterMs };
  }

  #unreachable(why: string | undefined, cause?: Error): NetworkError {
    return new NetworkError(`No gateway answered at ${this.#origin}${this.#basePath}: ${why}.`, {
      code: "GATEWAY_UNREACHABLE",
      nextStep: "Check the address and that the gateway runs. Then send the same request again, with the same id.",
      // A parser's error carries the bytes that it could not read.
      cause: cause && "data" in cause ? undefined : cause,
    });
  }
}

/** A pause lasts until a person ends it, so it is told at once. */
export function isPassing({ code, status = 0 }: CounterfoilError): boolean {
  return code === "GATEWAY_UNREACHABLE" || status === 429 || (status >= 500 && code !== "PAUSED");
}

function endpointOf(endpoint: string | undefined): URL {
  if (!endpoint) throw invalid("Give the gateway's address as `endpoint`, or set COUNTERFOIL_URL.");
  const url = URL.parse(endpoint);
  if (url && /^https?:$/.test(url.protocol) && !(url.username || url.password || url.search || url.hash)) return url;
  throw invalid("The gateway's address must be like https://gateway.example.com, with no password and no query.");
}

function bodyOf({ headers, text }: Reply): unknown {
  if (!headers["content-type"]?.includes("json")) return text;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function isPlainSuccess(body: unknown, { status }: Reply): boolean {
  return status === 200 && isObject(body);
}

function isErrorBody(body: unknown): body is ErrorBody {
  if (!isObject(body) || "executionStatus" in body) return false;
  return [body.code, body.error, body.nextStep].every((member) => typeof member === "string");
}

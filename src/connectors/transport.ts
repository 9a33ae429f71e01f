/**
 * The only code that sends to a target. undici calls `onRequestStart` once the connection is up, in the same tick
 * as it writes the request. So if that hook never let a request through, no byte of it left, whatever the error.
 */
import type { Dispatcher } from "undici";
import { type Connection, Connections, isStale } from "./connections.js";

export const MAX_RESPONSE_BYTES = 4 * 1024 * 1024;

const NETWORK_FAULTS = new Map([
  ["UND_ERR_SOCKET", "the connection was cut"],
  ["ECONNRESET", "the connection was cut"],
  ["EPIPE", "the connection was cut"],
  ["ECONNREFUSED", "the connection was refused"],
  ["ETIMEDOUT", "the connection timed out"],
  ["ENOTFOUND", "the address was not found"],
]);

export interface HttpRequest {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  origin: string;
  /** With its query. It is sent as it stands. */
  path: string;
  headers: Record<string, string>;
  body?: string;
}

export interface HttpResponse {
  status: number;
  /** Names are in lower case. */
  headers: Record<string, string | string[] | undefined>;
  /** Absent if it was longer than `MAX_RESPONSE_BYTES`. */
  body?: Uint8Array;
}

export type Exchange =
  | { kind: "answered"; response: HttpResponse }
  | { kind: "not-sent"; reason: string }
  | { kind: "unanswered"; reason: string; late?: Promise<HttpResponse | undefined> };

export interface SendOptions {
  timeoutMs: number;
  /** Asked just before the first byte is written. A reason stops the request. */
  objection?(): string | undefined;
  /** After a time-out, keep listening for the answer. */
  listenLate?: boolean;
}

export interface Transport {
  /** Never rejects, and writes the request at most once. */
  send(request: HttpRequest, options: SendOptions): Promise<Exchange>;
  /** Ends every request under way, each with its truthful outcome. */
  close(): Promise<void>;
}

export interface LateLimits {
  waitMs: number;
  maxConnections: number;
}

interface Shared {
  connections: Connections;
  listeningLate: Set<Call>;
  lateLimits: LateLimits;
}

/** One request, from its dispatch to its outcome. */
class Call {
  #connection?: Connection;
  #timer: NodeJS.Timeout;
  #sent = false;
  #ended = false;

  constructor(
    private readonly shared: Shared,
    private readonly request: HttpRequest,
    private readonly options: SendOptions,
    private report: (exchange: Exchange) => void,
  ) {
    this.#timer = setTimeout(() => this.#timeOut(), options.timeoutMs);
    try {
      this.#dispatch(shared.connections.take(request.origin));
    } catch (error) {
      this.#fail(error as Error);
    }
  }

  giveUp(cause: string): void {
    this.#end(this.#sent ? unanswered(cause) : notSent(cause));
  }

  #dispatch(connection: Connection): void {
    this.#connection = connection;
    connection.user = this;
    const { method, path, headers, body } = this.request;
    const response: HttpResponse = { status: 0, headers: {} };
    const chunks: Buffer[] = [];
    let bytes = 0;
    const handler: Dispatcher.DispatchHandler = {
      onRequestStart: () => {
        if (!this.#passGate(connection)) throw new Error("Stopped at the gate");
      },
      onResponseStart: (_controller, status, responseHeaders) => {
        response.status = status;
        response.headers = responseHeaders;
      },
      onResponseData: (_controller, chunk) => {
        bytes += chunk.length;
        if (bytes <= MAX_RESPONSE_BYTES) chunks.push(chunk);
        else this.#end({ kind: "answered", response });
      },
      onResponseEnd: () => this.#end({ kind: "answered", response: { ...response, body: Buffer.concat(chunks) } }),
      onResponseError: (_controller, error) => {
        if (connection === this.#connection) this.#fail(error);
      },
    };
    connection.client.dispatch({ method, path, headers, body, idempotent: false }, handler);
  }

  /** Opens once, and never after the outcome was reported. */
  #passGate(connection: Connection): boolean {
    if (this.#sent || this.#ended || connection !== this.#connection) return false;
    if (isStale(connection)) {
      // The process stalled since the connection was chosen. Nothing was written, so a new one may take over.
      this.shared.connections.discard(connection);
      this.#dispatch(this.shared.connections.open(connection.origin));
      return false;
    }
    const objection = this.options.objection?.();
    if (objection === undefined) this.#sent = true;
    else this.#end({ kind: "not-sent", reason: objection });
    return this.#sent;
  }

  /** Names the error by its code alone: its message may quote the request or the answer. */
  #fail(error: NodeJS.ErrnoException): void {
    const code = error.code ?? error.name;
    this.giveUp(`${NETWORK_FAULTS.get(code) ?? "the connection failed"} (${code})`);
  }

  #timeOut(): void {
    const { listeningLate, lateLimits } = this.shared;
    const cause = `the time-out of ${this.options.timeoutMs} ms passed`;
    if (!this.#sent || !this.options.listenLate || listeningLate.size >= lateLimits.maxConnections) {
      this.giveUp(cause);
      return;
    }
    const reportNow = this.report;
    const { promise: late, resolve } = Promise.withResolvers<HttpResponse | undefined>();
    this.report = (exchange) => resolve(exchange.kind === "answered" ? exchange.response : undefined);
    listeningLate.add(this);
    this.#timer = setTimeout(() => this.giveUp(cause), lateLimits.waitMs);
    reportNow({ ...unanswered(cause), late });
  }

  #end(exchange: Exchange): void {
    if (this.#ended) return;
    this.#ended = true;
    clearTimeout(this.#timer);
    const { connections, listeningLate } = this.shared;
    listeningLate.delete(this);
    if (this.#connection) {
      if (exchange.kind === "answered" && exchange.response.body) connections.keep(this.#connection);
      else connections.discard(this.#connection);
    }
    this.report(exchange);
  }
}

function notSent(cause: string): Exchange {
  return { kind: "not-sent", reason: `Nothing was sent: ${cause}.` };
}

function unanswered(cause: string): Exchange & { kind: "unanswered" } {
  return { kind: "unanswered", reason: `The request was sent and got no answer: ${cause}.` };
}

export function createTransport(lateLimits: LateLimits = { waitMs: 30_000, maxConnections: 2000 }): Transport {
  const shared: Shared = { connections: new Connections(), listeningLate: new Set(), lateLimits };
  const stopping = "the gateway is stopping";
  let closed = false;
  return {
    send: (request, options) =>
      new Promise((resolve) => (closed ? resolve(notSent(stopping)) : new Call(shared, request, options, resolve))),
    async close(): Promise<void> {
      closed = true;
      shared.connections.close(stopping);
    },
  };
}

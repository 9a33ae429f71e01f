import type { Socket } from "node:net";
import { buildConnector, Client } from "undici";

/** A server may close an idle socket just as we write, which looks the same as "acted, then dropped". */
const MAX_IDLE_MS = 1000;
const TICK_MS = 100;

export interface Connection {
  origin: string;
  client: Client;
  socket?: Socket;
  /** The request that is under way on it. */
  user?: { giveUp(cause: string): void };
  /** Absent until it has been used. */
  idleSince?: number;
}

export function isStale({ idleSince }: Connection): boolean {
  return idleSince !== undefined && performance.now() - idleSince >= MAX_IDLE_MS;
}

/**
 * One HTTP/1.1 connection for each request in flight, so nothing queues and nothing is pipelined.
 * undici's own pool looks through all of its connections for each request, and trusts a timer to expire them.
 */
export class Connections {
  /** A set of requests would do, but its outgrown tables keep each one alive until a full garbage collection. */
  readonly #open = new Set<Connection>();
  /** For each origin, oldest first. */
  readonly #idle = new Map<string, Connection[]>();
  /** Shared for its cache of TLS sessions. Each request's own deadline bounds the time to connect. */
  readonly #connect = buildConnector({ allowH2: false, timeout: 0 });
  readonly #ticker = setInterval(() => this.#tick(), TICK_MS).unref();
  #lastTick = performance.now();
  #tickBeforeLast = this.#lastTick;

  take(origin: string): Connection {
    const newest = this.#idle.get(origin)?.pop();
    if (newest && !isStale(newest)) return newest;
    if (newest) this.discard(newest);
    return this.open(origin);
  }

  open(origin: string): Connection {
    const client = new Client(origin, {
      allowH2: false,
      pipelining: 1,
      headersTimeout: 0,
      bodyTimeout: 0,
      connect: (options, callback) => {
        connection.socket = this.#connect(options, callback) as unknown as Socket;
      },
    });
    const connection: Connection = { origin, client };
    this.#open.add(connection);
    return connection;
  }

  keep(connection: Connection): void {
    // An answer lies unread while the process is stalled or stopped. Sockets are read between any two ticks,
    // so this is the earliest that the server can have fallen idle.
    connection.idleSince = this.#tickBeforeLast;
    connection.user = undefined;
    this.#idle.getOrInsert(connection.origin, []).push(connection);
  }

  discard(connection: Connection): void {
    if (!this.#open.delete(connection)) return;
    // Not from inside one of undici's callbacks. A socket that is still connecting is not yet the client's to end.
    queueMicrotask(() => {
      connection.client.destroy(() => {});
      connection.socket?.destroy();
    });
  }

  close(cause: string): void {
    clearInterval(this.#ticker);
    for (const connection of this.#open) {
      connection.user?.giveUp(cause);
      this.discard(connection);
    }
    this.#idle.clear();
  }

  #tick(): void {
    this.#tickBeforeLast = this.#lastTick;
    this.#lastTick = performance.now();
    for (const idle of this.#idle.values()) {
      const stale = idle.splice(0, idle.findLastIndex(isStale) + 1);
      for (const connection of stale) this.discard(connection);
    }
  }
}

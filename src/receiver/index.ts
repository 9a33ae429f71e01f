/** `counterfoil/receiver`: guards a service so that it acts only on the gateway's word, at most once, and can say what it did. */
import { openDatabase } from "./database.js";
import { type ActionHandler, Handlers, type LookUp, type ProbeReport } from "./handlers.js";
import { type Keys, keyFinder } from "./keys.js";
import { Refusal, type RefusalCode } from "./refusal.js";
import { ReceiverStore } from "./store.js";
import { Verifier } from "./verifier.js";

export type { AuthorizationPayload, Transaction } from "../evidence/documents.js";
export type { ActionHandler, LookUp, Subject } from "./handlers.js";
export type { JwksKeys, Keys, PemKeys } from "./keys.js";
export type { Fenced, Outcome } from "./outcome.js";
export type { RefusalCode } from "./refusal.js";

export interface ReceiverOptions {
  keys: Keys;
  /** A SQLite file or a `postgres://` URL. Every process of the service must use the same one. */
  database: string;
  /** The work, by action. A handler runs at most once for a transaction id. Other actions are refused. */
  actions: Record<string, ActionHandler>;
  /** Asked when a handler threw, died or said `PENDING`, or a probe names an unseen id. Returns nothing unless it has proof. */
  lookUp?: LookUp;
  /** The longest-lived authorization to accept. Default five minutes. */
  maxLifetimeMs?: number;
  /** How long a process may be silent before its handlers are taken for dead and `lookUp` is asked. Default 30 s. */
  leaseMs?: number;
  /** Hears of failed handlers, look-ups, key fetches and writes. Default `console.error`. */
  onError?(error: unknown): void;
}

/** Send it as it is: `body` as JSON, under `statusCode`. */
export interface Reply {
  statusCode: number;
  body: ({ businessTransactionId: string } & ProbeReport) | { code: RefusalCode; error: string };
}

/** `release` and `probe` take a request's parsed JSON body. */
export interface Receiver {
  release(body: unknown): Promise<Reply>;
  probe(body: unknown): Promise<Reply>;
  /** Call it once the HTTP server has drained. */
  close(): Promise<void>;
}

export async function createReceiver(options: ReceiverOptions): Promise<Receiver> {
  const { actions, lookUp, maxLifetimeMs = 300_000, leaseMs = 30_000 } = options;
  const onError = harmless(options.onError ?? console.error);
  checkOptions({ ...options, maxLifetimeMs, leaseMs });
  const verifier = new Verifier(keyFinder(options.keys, onError), Object.keys(actions), maxLifetimeMs);
  const store = await ReceiverStore.open(await openDatabase(options.database));
  const handlers = new Handlers(store, { actions, lookUp, leaseMs, onError });

  function refuse(error: unknown): Reply {
    if (!(error instanceof Refusal)) throw error;
    if (error.cause) onError(error);
    return { statusCode: error.statusCode, body: { code: error.code, error: error.message } };
  }

  return {
    release: (body) =>
      verifier
        .release(body)
        .then(async (release) => answer(release.transaction.businessTransactionId, await handlers.release(release)))
        .catch(refuse),
    probe: (body) =>
      verifier
        .probe(body)
        .then(async (payload) => answer(payload.businessTransactionId, await handlers.probe(payload)))
        .catch(refuse),
    close: () => store.close(),
  };
}

/** A logger that throws, as an unbound `app.log.error` does, must not cost an answer. */
function harmless(onError: (error: unknown) => void): (error: unknown) => void {
  return (error) => {
    try {
      onError(error);
    } catch (failure) {
      console.error("The receiver's onError threw", failure, "when it was told of", error);
    }
  };
}

function answer(businessTransactionId: string, report: ProbeReport): Reply {
  return { statusCode: 200, body: { businessTransactionId, ...report } };
}

function checkOptions({ actions, maxLifetimeMs, leaseMs }: ReceiverOptions): void {
  const work = Object.values(actions ?? {});
  if (work.length === 0 || work.some((handler) => typeof handler !== "function")) {
    throw new TypeError('actions must give each action its handler, as in { "shop:refund": refund }');
  }
  for (const [name, value = 0] of Object.entries({ maxLifetimeMs, leaseMs })) {
    if (!Number.isInteger(value) || value < 1 || value >= 2 ** 31) {
      throw new TypeError(`${name} must be a whole number of milliseconds, from 1 to 24 days`);
    }
  }
}

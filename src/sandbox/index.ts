/** The demo's payment provider: a service guarded by the receiver kit, whose network can be made to fail on cue. */
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import Fastify, { type FastifyReply } from "fastify";
import { z } from "zod";
import { createReceiver, type Keys, type Reply } from "../receiver/index.js";
import { Ledger, type Refund } from "./ledger.js";

export type { Refund } from "./ledger.js";

export interface SandboxOptions {
  dir: string;
  keys: Keys;
  port?: number;
  /** Totals in paise, by order id. Any other order came to ₹100,000. */
  orders?: Record<string, number>;
}

export interface SandboxRequest {
  kind: "release" | "probe" | "facts";
  businessTransactionId?: string;
  orderId?: string;
}

export interface Loss {
  /** Only a refund of this order loses its answer. */
  orderId?: string;
  /** Probes for that refund go unanswered too, until `answerProbes` is called. */
  holdProbes?: boolean;
}

export interface Sandbox {
  url: string;
  releaseUrl: string;
  probeUrl: string;
  factsUrl: string;
  /** The refunds that were paid, oldest first. */
  ledger(): Refund[];
  /** The latest 10,000 requests, refused and repeated ones included. */
  requests(): SandboxRequest[];
  /** The next refund is carried out, and then its connection drops. */
  loseNextAnswer(loss?: Loss): { answerProbes(): void };
  close(): Promise<void>;
}

const DEFAULT_ORDER_TOTAL = 10_000_000;
const REQUESTS_KEPT = 10_000;

const about = z.object({ businessTransactionId: z.string().optional(), target: z.string().optional() });
const releaseBody = z.object({ transaction: about });

export async function startSandbox({ dir, keys, port = 0, orders = {} }: SandboxOptions): Promise<Sandbox> {
  const totals = new Map(Object.entries(orders));
  const orderTotal = (orderId: string): number => totals.get(orderId) ?? DEFAULT_ORDER_TOTAL;
  const requests: SandboxRequest[] = [];
  const plannedLosses = new Set<Loss>();
  const lostAnswers = new Map<string | undefined, Loss>();

  const database = join(dir, "sandbox.db");
  const receiver = await createReceiver({
    keys,
    database,
    actions: { "shop:refund": (transaction) => ledger.pay(transaction) },
    lookUp: (subject) => ledger.findOrFence(subject),
  });
  const books = new Sqlite(database);
  books.pragma("synchronous = FULL");
  const ledger = new Ledger(books, orderTotal);

  function note(kind: SandboxRequest["kind"], subject: unknown): SandboxRequest {
    const { businessTransactionId, target: orderId } = about.safeParse(subject).data ?? {};
    const request = { kind, businessTransactionId, orderId };
    if (requests.push(request) > REQUESTS_KEPT) requests.shift();
    return request;
  }

  // A release is the gateway's largest request, 1 MiB, with an authorization added.
  const app = Fastify({ bodyLimit: 2 * 1024 * 1024, forceCloseConnections: true });

  app.post("/release", async (request, reply) => {
    const { businessTransactionId, orderId } = note("release", releaseBody.safeParse(request.body).data?.transaction);
    const answer = await receiver.release(request.body);
    const loss = [...plannedLosses].find((planned) => (planned.orderId ?? orderId) === orderId);
    if (!loss || answer.statusCode !== 200) return send(reply, answer);
    plannedLosses.delete(loss);
    lostAnswers.set(businessTransactionId, loss);
    return hangUp(reply);
  });

  app.post("/probe", async (request, reply) => {
    const { businessTransactionId } = note("probe", request.body);
    const answer = await receiver.probe(request.body);
    return lostAnswers.get(businessTransactionId)?.holdProbes ? hangUp(reply) : send(reply, answer);
  });

  app.post("/facts", async (request, reply) => {
    const { orderId } = note("facts", request.body);
    if (orderId === undefined) return reply.code(400).send({ error: "The body needs a target, the order id." });
    return { orderTotal: orderTotal(orderId) };
  });

  async function close(): Promise<void> {
    await app.close();
    await receiver.close();
    books.close();
  }

  const url = await app.listen({ host: "127.0.0.1", port }).catch(async (error) => {
    await close();
    throw error;
  });

  return {
    url,
    releaseUrl: `${url}/release`,
    probeUrl: `${url}/probe`,
    factsUrl: `${url}/facts`,
    ledger: () => ledger.refunds(),
    requests: () => [...requests],
    loseNextAnswer(options) {
      const loss = { ...options };
      plannedLosses.add(loss);
      return {
        answerProbes() {
          loss.holdProbes = false;
        },
      };
    },
    close,
  };
}

function send(reply: FastifyReply, { statusCode, body }: Reply): FastifyReply {
  return reply.code(statusCode).send(body);
}

function hangUp(reply: FastifyReply): void {
  reply.hijack().raw.destroy();
}

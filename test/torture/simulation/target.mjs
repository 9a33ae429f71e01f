/** All that lies beyond the transport: a shop with its own ledger, a source of signals and a webhook endpoint. */

const LISTENS_LATE_MS = 5_000;
const ORDER_TOTAL = 1_000;

const answered = (status, body, headers = {}) => ({
  kind: "answered",
  response: { status, headers, body: Buffer.from(typeof body === "string" ? body : JSON.stringify(body)) },
});

/** What comes back in place of an honest answer. Several look like a failure, and none proves one. */
const SPOILED = {
  hangs: () => undefined,
  "answers 500": () => answered(500, "simulated"),
  "acts and hangs": () => undefined,
  "acts and resets": () => ({ kind: "unanswered", reason: "simulated: the connection was reset" }),
  "acts and redirects": () => answered(307, "", { location: "/release" }),
  "acts and answers 500": (id) => answered(500, { businessTransactionId: id, status: "FAILED" }),
  "acts and answers 409": (id) => answered(409, { businessTransactionId: id, status: "FAILED" }),
  "acts and answers garbage": (id, chance) =>
    answered(200, chance.pick(["<html>", "null", { status: "FAILED" }, { businessTransactionId: id, status: "no" }])),
};

export class Target {
  /** Every release that left a gateway. Nothing is ever deduplicated. */
  ledger = [];
  webhooks = [];
  orderTotal = ORDER_TOTAL;
  #world;
  #arrived = new Map();
  #fenced = new Set();

  constructor(world) {
    this.#world = world;
  }

  outcomeOf(id) {
    return this.#arrived.get(id)?.outcome;
  }

  /** Keeps the real transport's contract: one write at most, `objection` just before it, and a late answer. */
  transportFor(process) {
    const send = (request, options) => {
      const port = request.path.slice(1);
      return process.call(port, port, (fault, reply) => this.#exchange(process, request, options, fault, reply));
    };
    return { send, close: async () => {} };
  }

  #exchange(process, request, { timeoutMs, objection, listenLate }, fault, reply) {
    const { scheduler, chance } = this.#world;
    if (fault === "refuses the connection") return reply(1, { kind: "not-sent", reason: `simulated: ${fault}` });
    let stage = "connecting";
    let report = (exchange) => reply(0, exchange);
    const cancelTimeOut = process.after(timeoutMs, () => {
      const reason = "simulated: the time-out passed";
      if (stage === "connecting") {
        stage = "ended";
        return report({ kind: "not-sent", reason });
      }
      const late = new Promise((resolve) => {
        report = (exchange) => process.after(0, () => resolve(exchange.response));
        process.after(LISTENS_LATE_MS, resolve);
      });
      reply(0, { kind: "unanswered", reason, ...(listenLate && { late }) });
    });
    const respond = (exchange) => {
      cancelTimeOut();
      report(exchange);
    };

    const connectMs = fault === "connects slowly" ? timeoutMs * chance.between(0.9, 1.1) : chance.between(0.1, 3);
    process.after(connectMs, () => {
      if (stage !== "connecting") return;
      const reason = objection?.();
      if (reason !== undefined) return respond({ kind: "not-sent", reason });
      stage = "sent";
      const body = JSON.parse(request.body);
      const id = body.transaction?.businessTransactionId;
      const answer = (exchange) => {
        const given = fault in SPOILED ? SPOILED[fault](id, chance) : exchange;
        if (given) scheduler.after(chance.between(1, 20), () => respond(given));
      };
      if (request.path === "/release") this.#release(process, request, body, fault, answer);
      else scheduler.after(chance.between(0.5, 5), () => answer(answered(200, this.#serve(request.path, body))));
    });
  }

  #release(process, { origin }, body, fault, answer) {
    const world = this.#world;
    const { scheduler, chance, database, timeoutMs, authorizationTtlMs } = world;
    const { businessTransactionId: id, authorizationId, expiresAt } = body.authorization.payload;
    const deadline = process.deadlines.get(authorizationId);
    const release = {
      body,
      outcome: "REFUSED",
      at: database.now(),
      answersProbes: origin.includes("shop"),
      intentCommitted: deadline !== undefined,
      pastDeadline: scheduler.now >= deadline,
    };
    this.ledger.push(release);
    world.trace(process.name, "sends", id);
    if (fault === "loses the request") return;

    const longMs = () => chance.between(timeoutMs, 2.5 * authorizationTtlMs);
    const finish = (outcome) => {
      release.outcome = outcome;
      world.trace("target", id, outcome);
    };
    const tell = () => answer(answered(200, this.#statusOf(id, release)));
    scheduler.after(fault === "gets the request late" ? longMs() : chance.between(0.5, 5), () => {
      if (this.#fenced.has(id) || database.now() >= Date.parse(expiresAt)) return answer(answered(403, "refused"));
      this.#arrived.set(id, release);
      if (fault !== "holds it" && fault !== "answers late") {
        finish(fault === "declines" || (fault && chance.odds(0.2)) ? "FAILED" : "EXECUTED");
        return tell();
      }
      finish("PENDING");
      if (fault === "holds it") tell();
      scheduler.after(longMs(), () => {
        finish(chance.odds(0.7) ? "EXECUTED" : "FAILED");
        if (fault === "holds it") return;
        if (world.resolved.has(id)) world.fired("release: answers after a person resolved", id);
        tell();
      });
    });
  }

  #serve(path, body) {
    if (path === "/facts") return { orderTotal: this.orderTotal };
    if (path === "/events") return { received: this.webhooks.push(body) };
    const id = body.businessTransactionId;
    if (this.#arrived.has(id)) return this.#statusOf(id, this.#arrived.get(id));
    if (this.#world.fences) this.#fenced.add(id);
    return { businessTransactionId: id, status: this.#world.fences ? "NOT_EXECUTED" : "NOT_SEEN" };
  }

  #statusOf(id, { outcome }) {
    return { businessTransactionId: id, status: outcome, providerReference: `rf_${id}` };
  }
}

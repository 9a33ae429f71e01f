/** One machine: it starts the real gateway on simulated ports, and starts it again whenever it dies. */
import { AUTHOR, DEFINITION, keyNamed, ORIGIN } from "./deployment.mjs";
import { Process, simulated } from "./process.mjs";

const signingFunctions = new Map();
const STORE_PARTS = ["transactions", "governance", "log", "outbox"];

export class Node {
  /** Undefined unless it serves. */
  gateway;
  /** Its `stateDir`, which outlives its processes. */
  remembered;
  signerDownUntil = 0;
  #world;
  #lives = 0;

  constructor(world, name) {
    this.#world = world;
    this.name = name;
  }

  async start() {
    const world = this.#world;
    const process = new Process(world, `${this.name}.${++this.#lives}`, () => {
      this.gateway = undefined;
      world.scheduler.after(Math.max(world.chance.between(20, 400), world.shortestSleepMs), () => this.start());
    });
    process.isRecovery = this.#lives > 1;
    this.process = process;
    try {
      const gateway = await world.product.Gateway.open(this.#portsFor(process), AUTHOR);
      await gateway.serve(DEFINITION, AUTHOR);
      if (!process.dead) this.gateway = gateway;
    } catch (error) {
      world.met(error, `${process.name} could not start`);
      process.kill();
    }
  }

  /** As on SIGTERM. */
  async drain() {
    const { gateway, process } = this;
    this.gateway = undefined;
    await gateway.stop();
    process.after(1, () => process.kill());
  }

  #portsFor(process) {
    const world = this.#world;
    const { product, timeoutMs } = world;
    const transport = world.target.transportFor(process);
    const connector = (url, probeUrl) =>
      product.createConnector(
        { type: "http", url, probeUrl, headers: {}, timeoutMs, overdueAfterMs: 60_000 },
        transport,
      );
    const source = { url: "http://orders.invalid/facts", headers: {}, timeoutMs, maxAgeMs: 2 * timeoutMs };
    const webhook = {
      url: "http://office.invalid/events",
      secret: Buffer.alloc(24).toString("base64"),
      events: ["transaction", "approval", "checkpoint"],
      timeoutMs,
    };
    const log = (fields, event) => world.logged(process, event, fields);
    return {
      origin: ORIGIN,
      publicUrl: "http://localhost",
      authorizationTtlMs: world.authorizationTtlMs,
      store: this.#storeFor(process),
      signer: this.#signerFor(process),
      tenantSigners: new Map(),
      verifySignature: product.verifySignature,
      connectors: new Map([
        ["shop", connector("http://shop.invalid/release", "http://shop.invalid/probe")],
        ["bank", connector("http://bank.invalid/release")],
      ]),
      sources: new Map([["orders", product.createSource(source, transport)]]),
      webhooks: [product.createWebhookEndpoint(webhook, transport)],
      memory: {
        read: async () => this.remembered,
        write: (remembered) =>
          process.call("memory", "memory", (fault, reply) => {
            if (fault === "cannot write") return reply(1, simulated(fault));
            this.remembered = remembered;
            world.checkpoints.push(remembered.checkpoint);
            reply(1);
          }),
      },
      clock: process.clock,
      random: world.chance,
      logger: { debug: log, info: log, warn: log, error: log, fatal: log },
    };
  }

  /** The real store. It is only watched, to name its calls and to see which intents it acknowledged. */
  #storeFor(process) {
    const world = this.#world;
    let calling;
    const store = world.product.createStore(world.database.driverFor(process, () => calling));
    for (const part of STORE_PARTS) {
      for (const [method, run] of Object.entries(store[part])) {
        const name = `${part}.${method}`;
        store[part][method] = (...args) => {
          calling = name;
          return run(...args);
        };
      }
    }

    const { admit } = store.transactions;
    store.transactions.admit = async (claims, decide, ...rest) => {
      let intents;
      let deadline;
      let rewound;
      const watched = (facts) => {
        const writes = decide(facts);
        intents = writes.flatMap(({ entries }) => entries.filter(({ kind }) => kind === "intent"));
        deadline = world.scheduler.now + world.timeoutMs;
        rewound = world.restore?.awaitsOperator;
        return writes;
      };
      await admit(claims, watched, ...rest);
      for (const { content } of intents) {
        process.deadlines.set(content.authorizationId, deadline);
        if (rewound) world.restore.sawIntent(this, content.businessTransactionId);
      }
    };
    return store;
  }

  #signerFor(process) {
    const world = this.#world;
    const { product, chance, scheduler, remoteSigner: remote } = world;
    const keyOf = (handle) => ({ handle, pem: keyNamed(handle).pem });
    const sign = ({ handle }, message) =>
      process.call("signer", "sign", (fault, reply) => {
        const delayMs = remote ? chance.between(2, 30) : 0;
        // Only a remote signer is distrusted. A local one that fails, fails openly.
        const lies = fault === "signs wrongly";
        const down = fault === "down" || (lies && !remote) || scheduler.now < this.signerDownUntil;
        if (down) return reply(delayMs, simulated("the signer is down"));
        if (!signingFunctions.has(handle)) {
          signingFunctions.set(handle, product.signingFunctionOf(keyNamed(handle).privateKey));
        }
        reply(delayMs, signingFunctions.get(handle)(lies ? Buffer.from("something else") : message));
      });
    return {
      remote,
      sign,
      currentKey: async () => keyOf("signing-0"),
      nextKey: async () => keyOf(`signing-${++world.keysMade}`),
      close: async () => {},
    };
  }
}

import { expect, onTestFinished } from "vitest";
import { refund, refundPolicy, startDeployment } from "../support/deployment.js";
import { dropAnswer } from "../support/target.js";

export { onBothStores, refund, refundPolicy, tester } from "../support/deployment.js";
export { dropAnswer, hang } from "../support/target.js";

export const LARGE = 780_000;
export const NO_PROBE = { probeUrl: undefined };
export const FETCHED_TOTAL = { signals: { orderTotal: { type: "integer", source: "orders" } } };

/**
 * A deployment with faults that a test can switch on. When the test ends, the faults are lifted, no id may have
 * reached the target twice, and the history must pass its audit.
 *
 * `faults.signer` is "down" or "forges". `faults.commitOne` and `faults.commitTwo` are "fails" or "loses-ack".
 * `faults.commitOneDelayMs` holds back its acknowledgement, `faults.reads` fails them, and `faults.aheadMs` moves the
 * time that the node believes.
 */
export async function startScenario(newDatabase, options = {}) {
  const faults = {};
  const adapt = (ports) => withFaults(options.adapt?.(ports) ?? ports, faults, options.remoteSigner);
  const deployment = await startDeployment({ database: await newDatabase?.(), ...options, adapt });
  const { target, agent, manager } = deployment;

  onTestFinished(async () => {
    for (const name of Object.keys(faults)) delete faults[name];
    const ids = target.releases.map(({ id }) => id);
    expect(ids).toEqual([...new Set(ids)]);
    expect((await deployment.audit()).failure).toBeUndefined();
  });

  /** Sends a new request, and adds its `id` and `request` to the answer. */
  async function send(changes = {}, caller = agent) {
    const request = refund(changes);
    return { id: request.businessTransactionId, request, ...(await caller.execute(request)) };
  }

  return Object.assign(deployment, {
    faults,
    send,
    /** The same, with the target answering this one request so. */
    async sendAnswered(answer, changes, caller) {
      const usual = target.onRelease;
      target.onRelease = typeof answer === "function" ? answer : () => answer;
      return send(changes, caller).finally(() => {
        target.onRelease = usual;
      });
    },
    sendUnknown: (changes, caller) => deployment.sendAnswered(dropAnswer, changes, caller),
    reaches: (id, expected) => expect.poll(() => manager.read(id)).toMatchObject(expected),
    operate: (verb, id, body, person = manager) => person.post(`/execution-intents/${id}/${verb}`, body),
    intentOf: async (id) => (await manager.get(`/execution-intents/${id}`)).body,
    timelineOf: async (id) => (await manager.get(`/transactions/${id}/timeline`)).body,
    kindsOf: async (id) => (await deployment.timelineOf(id)).documents.map(({ kind }) => kind),
    /** Why it is on the operators' list, if it is. */
    async attentionOf(id) {
      const { transactions } = (await manager.get("/attention")).body;
      return transactions.find((each) => each.businessTransactionId === id)?.attention;
    },
    async authorizationExpired(id) {
      const { authorizationExpiresAt } = await deployment.timelineOf(id);
      await expect.poll(() => Date.now()).toBeGreaterThan(Date.parse(authorizationExpiresAt) + 50);
    },
    logged: (event) => deployment.logs.filter((line) => line.event === event),
  });
}

function withFaults(ports, faults, remote = false) {
  const { signer, store } = ports;
  const commit = async (fault, run) => {
    if (fault === "fails") throw new Error("the disk is full");
    await run();
    if (fault === "loses-ack") throw new Error("the connection was lost");
  };
  const transactions = {
    ...store.transactions,
    async admit(...args) {
      await commit(faults.commitOne, () => store.transactions.admit(...args));
      if (faults.commitOneDelayMs) await new Promise((resolve) => setTimeout(resolve, faults.commitOneDelayMs));
    },
    save: (...args) => commit(faults.commitTwo, () => store.transactions.save(...args)),
    load: (ids) => (faults.reads ? Promise.reject(new Error("the connection was lost")) : store.transactions.load(ids)),
  };
  const governance = {
    ...store.governance,
    async read(after) {
      const history = await store.governance.read(after);
      return { ...history, now: history.now + (faults.aheadMs ?? 0) };
    },
  };
  return {
    ...ports,
    store: { ...store, transactions, governance },
    signer: {
      remote,
      currentKey: () => signer.currentKey(),
      nextKey: () => signer.nextKey(),
      close: () => signer.close(),
      async sign(key, message) {
        if (faults.signer === "down") throw new Error("the signer is down");
        return faults.signer === "forges" ? Buffer.alloc(64, 1) : signer.sign(key, message);
      },
    },
  };
}

/** An answer in a few words, such as "403 POLICY_DENIED NOT_EXECUTED". */
export function gist({ status, body }) {
  return [status, body.code, body.executionStatus].filter(Boolean).join(" ");
}

/** How many answers have each gist. */
export function tally(answers) {
  const counts = {};
  for (const each of answers.map(gist)) counts[each] = (counts[each] ?? 0) + 1;
  return counts;
}

export function times(count, run) {
  return Promise.all(Array.from({ length: count }, (_, index) => run(index)));
}

export function withLimits(...limits) {
  return { ...refundPolicy, limits };
}

/** `held` is a handler for the target that answers only once `open` is called. */
export function gate(answer = { status: "EXECUTED" }) {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, held: () => opened.then(() => answer) };
}

/** For the option `config`: these actions in place of the usual one, all under the same policy. */
export function actionsNamed(names, duplicates) {
  const parameters = { type: "object", properties: { amount: { type: "integer" }, currency: { type: "string" } } };
  const action = { connector: "shop", policy: "policy.yaml", parameters, duplicates };
  return { actions: Object.fromEntries(names.map((name) => [name, structuredClone(action)])) };
}

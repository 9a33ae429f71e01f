// The example shop behind the kit, in a process of its own. A refund's `reason` says what goes wrong with it.
import { setTimeout as sleep } from "node:timers/promises";
import { createReceiver } from "counterfoil/receiver";
import Fastify from "fastify";
import { lookUp, refund } from "../../examples/receiver/shop.mjs";

const [database, jwksUrl, lease] = process.argv.slice(2);
/** By transaction id: ends the HTTP request while its handler goes on. */
const cutters = new Map();

async function strike(fault, id) {
  if (fault.startsWith("throws")) throw new Error(fault);
  cutters.get(id)();
  // The others wait here until the test kills the process.
  await (fault.startsWith("cut") ? sleep(1500) : new Promise(() => {}));
}

async function faultyRefund(transaction) {
  const id = transaction.businessTransactionId;
  const fault = transaction.parameters.reason;
  if (fault.endsWith("before its commit")) await strike(fault, id);
  const outcome = refund(transaction);
  if (fault.endsWith("after its commit")) await strike(fault, id);
  return outcome;
}

const actions = { "shop:refund": faultyRefund };
const leaseMs = Number(lease);
const receiver = await createReceiver({ keys: { jwksUrl }, database, actions, lookUp, leaseMs, onError() {} });

const app = Fastify();
app.post("/:route", async ({ params, body }, reply) => {
  const cut = new Promise((resolve) => cutters.set(body.transaction?.businessTransactionId, resolve));
  const answer = await Promise.race([receiver[params.route](body), cut]);
  return reply.code(answer?.statusCode ?? 504).send(answer?.body ?? {});
});
console.log(await app.listen({ host: "127.0.0.1", port: 0 }));

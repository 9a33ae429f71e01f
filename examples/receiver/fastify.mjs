// A guarded Fastify service. Run: node fastify.mjs
import { createReceiver } from "counterfoil/receiver";
import Fastify from "fastify";
import { lookUp, refund } from "./shop.mjs";

const { COUNTERFOIL_URL = "http://127.0.0.1:7800", PORT = 9000 } = process.env;

const receiver = await createReceiver({
  keys: { jwksUrl: `${COUNTERFOIL_URL}/.well-known/jwks.json` },
  database: "receiver.db", // one for all processes: replicas need a postgres:// URL
  actions: { "shop:refund": refund },
  lookUp,
});

const app = Fastify({ bodyLimit: 2 * 1024 * 1024 });
for (const route of ["release", "probe"]) {
  app.post(`/${route}`, async (request, reply) => {
    const { statusCode, body } = await receiver[route](request.body);
    return reply.code(statusCode).send(body);
  });
}
console.log(`Listening on ${await app.listen({ host: "127.0.0.1", port: Number(PORT) })}`);

// A guarded Express service. Run: npm install express && node express.mjs
import { createReceiver } from "counterfoil/receiver";
import express from "express";
import { lookUp, refund } from "./shop.mjs";

const { COUNTERFOIL_URL = "http://127.0.0.1:7800", PORT = 9000 } = process.env;

const receiver = await createReceiver({
  keys: { jwksUrl: `${COUNTERFOIL_URL}/.well-known/jwks.json` },
  database: "receiver.db", // one for all processes: replicas need a postgres:// URL
  actions: { "shop:refund": refund },
  lookUp,
});

const app = express();
for (const route of ["release", "probe"]) {
  app.post(`/${route}`, express.json({ limit: "2mb" }), async (request, response) => {
    const { statusCode, body } = await receiver[route](request.body);
    response.status(statusCode).json(body);
  });
}
const server = app.listen(Number(PORT), "127.0.0.1", (error) => {
  if (error) throw error;
  console.log(`Listening on http://127.0.0.1:${server.address().port}`);
});

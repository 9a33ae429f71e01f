// DBOS Transact behind Fastify: a workflow of one step, whose id is the request's.
import { DBOS } from "@dbos-inc/dbos-sdk";
import Fastify from "fastify";
import { callTarget } from "./call.mjs";

const refund = DBOS.registerWorkflow((request) => DBOS.runStep(() => callTarget(request), { name: "call" }), {
  name: "refund",
});
DBOS.setConfig({
  name: "bench",
  systemDatabaseUrl: process.env.DATABASE_URL,
  systemDatabasePoolSize: 10,
  runAdminServer: false,
  enableOTLP: false,
  logLevel: "warn",
});
await DBOS.launch();

await Fastify()
  .post("/execute", async ({ body }) => {
    const id = body.businessTransactionId;
    return { id, result: await DBOS.withNextWorkflowID(id, () => refund(body)) };
  })
  .listen({ host: "127.0.0.1", port: Number(process.env.PORT) });

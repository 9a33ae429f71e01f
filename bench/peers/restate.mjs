// The service behind Restate's server: a handler with one durable step.
import { createServer } from "node:http2";
import { createEndpointHandler, service } from "@restatedev/restate-sdk";
import { callTarget } from "./call.mjs";

async function execute(context, request) {
  return { id: request.businessTransactionId, result: await context.run("call", () => callTarget(request)) };
}

// The SDK's own `serve` would listen on every interface.
const handler = createEndpointHandler({ services: [service({ name: "gateway", handlers: { execute } })] });
createServer(handler).listen(Number(process.env.PORT), "127.0.0.1");

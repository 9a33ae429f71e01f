// The trivial target that every system calls. It counts releases, so that a benchmark can check the work was done.
// Usage: node target.mjs PORT. POST /mode {delayMs, dropping, probesAnswer} changes how it behaves.
import { createServer } from "node:http";

let releases = 0;
let mode = {};

function answer(response, body) {
  const text = JSON.stringify(body);
  response.writeHead(200, { "content-type": "application/json", "content-length": text.length }).end(text);
}

function serve(request, response, body) {
  if (request.url === "/mode") {
    mode = body;
    return answer(response, mode);
  }
  const { businessTransactionId } = body.transaction ?? body;
  if (request.url === "/probe") {
    return answer(response, { businessTransactionId, status: mode.probesAnswer ?? "NOT_SEEN" });
  }
  const executed = { businessTransactionId, status: "EXECUTED", providerReference: `rf_${++releases}` };
  // Every tenth is answered, or the gateway's breaker would stop the run.
  if (mode.dropping && releases % 10 !== 0) response.writeHead(500).end();
  else if (mode.delayMs) setTimeout(answer, mode.delayMs, response, executed);
  else answer(response, executed);
}

const server = createServer((request, response) => {
  if (request.method === "GET") return answer(response, releases);
  let text = "";
  request.on("data", (chunk) => {
    text += chunk;
  });
  request.on("end", () => serve(request, response, JSON.parse(text)));
});
server.keepAliveTimeout = 60_000;
server.listen({ port: Number(process.argv[2]), host: "127.0.0.1", backlog: 4096 });

import { createServer } from "node:http";

/**
 * A stand-in for a team's service. It counts every request and never deduplicates, so it cannot hide a second send.
 * `onRelease`, `onProbe` and `onFacts` get `{ id, body, request, response }`. What they return is answered as JSON
 * (with the transaction's id added for the first two); if they return nothing, the response is theirs.
 */
export async function startTarget() {
  const target = {
    url: "",
    releases: [],
    probes: [],
    facts: [],
    webhooks: [],
    releasesOf: (id) => target.releases.filter((release) => release.id === id),
    onRelease: ({ id }) => ({ status: "EXECUTED", providerReference: `rf_${id}` }),
    onProbe: (_call) => ({ status: "NOT_SEEN" }),
    onFacts: (_call) => ({ orderTotal: 10_000_000 }),
    onWebhook: (_call) => ({}),
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  const routes = {
    "/release": ["releases", "onRelease"],
    "/probe": ["probes", "onProbe"],
    "/facts": ["facts", "onFacts"],
    "/events": ["webhooks", "onWebhook"],
  };

  const server = createServer(async (request, response) => {
    const text = Buffer.concat(await request.toArray().catch(() => [])).toString();
    if (text === "") return response.destroy();
    const body = JSON.parse(text);
    const id = (body.transaction ?? body).businessTransactionId;
    const [list, handler] = routes[request.url];
    target[list].push({ id, body, text, headers: request.headers });
    const answer = await target[handler]({ id, body, request, response });
    if (answer === undefined) return;
    response.writeHead(200, { "content-type": "application/json" });
    response.end(JSON.stringify({ businessTransactionId: id, ...answer }));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  target.url = `http://127.0.0.1:${server.address().port}`;
  return target;
}

/** For `onRelease`: the target reads the request, and resets the socket. */
export function dropAnswer({ request }) {
  request.socket.resetAndDestroy();
}

/** For `onRelease`: the target reads the request, and never answers. */
export function hang() {}

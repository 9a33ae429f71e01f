import { once } from "node:events";
import { connect, createServer } from "node:net";
import { afterMeasure } from "./processes.mjs";

/** Stands between a client and the server at `url`, and holds each of the server's answers back. Returns its own URL. */
export async function startDelayProxy(url, delayMs) {
  const address = new URL(url);
  const port = Number(address.port);
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ port, host: "127.0.0.1", noDelay: true });
    client.pipe(server).on("data", (chunk) => setTimeout(() => client.write(chunk), delayMs));
    client.on("error", () => server.destroy());
    server.on("error", () => client.destroy()).on("close", () => client.end());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  afterMeasure(() => proxy.close());
  address.port = proxy.address().port;
  return address.href;
}

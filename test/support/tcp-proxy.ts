/** A loopback TCP proxy that misbehaves on request. Also runs under Node's type stripping. */
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

export interface TcpProxy {
  /** The URL that it was given, with the proxy's port. */
  url: string;
  /** How often a client has spoken after its server did, on all connections: the round trips begun. */
  readonly roundTrips: number;
  /** Holds back all that servers send by this long, which adds as much to each round trip. */
  delay(ms: number): void;
  /** Closes every open connection. */
  cut(): void;
  /** Open connections pass nothing more either way, not even their end. New ones work. */
  halfOpen(): void;
  /** The next connection to send more than this many bytes at once goes half-open after that many. */
  stallAfter(bytes: number): void;
  /** Cuts a connection in place of the next answer, or of the next that contains this text, such as "COMMIT". */
  dropNextAnswer(containing?: string): void;
  close(): Promise<void>;
}

interface Link {
  client: Socket;
  server: Socket;
  silent: boolean;
}

/** `url` names a port on loopback. */
export async function startTcpProxy(url: string): Promise<TcpProxy> {
  const address = new URL(url);
  const serverPort = Number(address.port);
  const links = new Set<Link>();
  let delayMs = 0;
  let roundTrips = 0;
  let stallAfterBytes = Infinity;
  let answerToDrop: string | undefined;

  function sever(link: Link): void {
    link.client.destroy();
    link.server.destroy();
    links.delete(link);
  }

  const listener = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const server = connect({ port: serverPort, host: "127.0.0.1", noDelay: true });
    const link = { client, server, silent: false };
    links.add(link);
    let answered = true;
    let delivered = Promise.resolve();
    // Chained, so that bytes stay in order when the delay changes.
    const toClient = (deliver: () => void) => {
      const due = delayMs > 0 && new Promise((resolve) => setTimeout(resolve, delayMs));
      delivered = Promise.all([delivered, due]).then(() => void (link.silent || deliver()));
    };

    client.on("data", (chunk: Buffer) => {
      if (link.silent) return;
      if (answered) roundTrips++;
      answered = false;
      server.write(chunk.subarray(0, stallAfterBytes));
      if (chunk.length > stallAfterBytes) {
        link.silent = true;
        stallAfterBytes = Infinity;
      }
    });
    server.on("data", (chunk: Buffer) => {
      if (answerToDrop !== undefined && !link.silent && chunk.includes(answerToDrop)) {
        answerToDrop = undefined;
        return sever(link);
      }
      toClient(() => {
        answered = true;
        client.write(chunk);
      });
    });
    client.on("end", () => link.silent || server.end());
    client.on("close", () => link.silent || sever(link));
    server.on("close", () => toClient(() => client.destroySoon()));
    for (const socket of [client, server]) socket.on("error", () => {});
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  address.port = String((listener.address() as AddressInfo).port);

  return {
    url: address.href,
    get roundTrips() {
      return roundTrips;
    },
    delay(ms) {
      delayMs = ms;
    },
    cut: () => links.forEach(sever),
    halfOpen() {
      for (const link of links) link.silent = true;
    },
    stallAfter(bytes) {
      stallAfterBytes = bytes;
    },
    dropNextAnswer(containing = "") {
      answerToDrop = containing;
    },
    async close() {
      links.forEach(sever);
      await once(listener.close(), "close");
    },
  };
}

import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { CounterfoilClient } from "../../src/client/index.js";

export const root = join(import.meta.dirname, "../..");

export const clientOf = ({ url }, { apiKey }, options = {}) =>
  new CounterfoilClient({ endpoint: url, apiKey, retryDelayMs: 1, ...options });

export const environmentOf = ({ url }, { apiKey }) => ({ COUNTERFOIL_URL: url, COUNTERFOIL_API_KEY: apiKey });

export async function runNode(args, env = {}, cwd = root) {
  const running = promisify(execFile)(process.execPath, args, { cwd, env: { ...process.env, ...env } });
  const { stdout } = await running.catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

export const errorOf = (promise) =>
  promise.then(
    (value) => Promise.reject(new Error(`Expected an error, got ${JSON.stringify(value)}`)),
    (error) => error,
  );

export const answerWith =
  (status, body, headers = {}) =>
  ({ response }) => {
    const isText = typeof body === "string";
    response.writeHead(status, { "content-type": isText ? "text/html" : "application/json", ...headers });
    response.end(isText ? body : JSON.stringify(body));
  };

export const passOn = async ({ forward, response }) => {
  const answer = await forward();
  response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") ?? "text/plain" });
  response.end(await answer.text());
};

/** The gateway gets the request, and the client gets no answer. */
export const loseAnswer = async ({ forward, request }) => {
  await (await forward()).text();
  request.socket.destroy();
};

/** A proxy before a gateway. Each request takes the next of `steps`; when they are used up, it is passed on. */
export async function startProxy(upstream, steps = [], addedHeaders = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    const { method, url, headers } = request;
    requests.push({ url, body: body.toString() });
    const { host: _host, connection: _connection, "content-length": _length, ...passed } = headers;
    const forward = () =>
      fetch(upstream + url, {
        method,
        headers: { ...passed, ...addedHeaders },
        body: body.length > 0 ? body : undefined,
      });
    await Promise.resolve((steps.shift() ?? passOn)({ request, response, forward })).catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, steps, close };
}

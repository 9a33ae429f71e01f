/** Console sessions. They live in the database, so that every node honours them and any node can end them. */
import { parseCookie, stringifySetCookie } from "cookie";
import type { FastifyReply, FastifyRequest } from "fastify";
import { GatewayError, storeUnavailable } from "../../api/errors.js";
import { sha256 } from "../../evidence/canonical.js";
import type { Caller } from "../../evidence/governance-documents.js";
import type { Gateway } from "../../gateway/gateway.js";
import { systemRandom } from "../../runtime/system.js";
import { isFromConsole } from "./site.js";

const SESSION_LIFETIME_MS = 12 * 3_600_000;

type Session = { name: string; credentialId: string; secretHash: string };

/** A session is stored under the challenge that opened it, so one signature never yields two, even in a race. */
export async function startSession(
  gateway: Gateway,
  reply: FastifyReply,
  challenge: string,
  holder: Omit<Session, "secretHash">,
): Promise<void> {
  const key = keyOf(challenge);
  if (await gateway.tokens.get(key).catch(storeUnavailable)) {
    throw new GatewayError("UNAUTHENTICATED", "That sign-in was already used. Sign in again.");
  }
  const secret = systemRandom.secret();
  const session: Session = { ...holder, secretHash: sha256(secret) };
  await gateway.tokens.put(key, session, SESSION_LIFETIME_MS).catch(storeUnavailable);
  setCookie(gateway, reply, `${challenge}.${secret}`, SESSION_LIFETIME_MS);
}

export async function endSession(gateway: Gateway, request: FastifyRequest, reply: FastifyReply): Promise<void> {
  const found = await findSession(gateway, request);
  // Emptied, not removed, so that its challenge stays spent.
  if (found) await gateway.tokens.put(found.key, {}, SESSION_LIFETIME_MS).catch(storeUnavailable);
  setCookie(gateway, reply, "", 0);
}

/** The person who is signed in, for as long as they hold the passkey with which they did. */
export async function sessionCaller(gateway: Gateway, request: FastifyRequest): Promise<Caller | undefined> {
  const found = isFromConsole(gateway, request) && (await findSession(gateway, request));
  if (!found) return undefined;
  await gateway.refresh();
  const person = gateway.callers.find(found.name);
  return person?.passkeys.some(({ credentialId }) => credentialId === found.credentialId) ? person : undefined;
}

async function findSession(
  gateway: Gateway,
  request: FastifyRequest,
): Promise<(Session & { key: string }) | undefined> {
  const cookie = parseCookie(request.headers.cookie ?? "")[cookieOf(gateway).name];
  const [challenge, secret] = cookie?.split(".") ?? [];
  if (!challenge || !secret) return undefined;
  const key = keyOf(challenge);
  const session = (await gateway.tokens.get(key).catch(storeUnavailable)) as Session | undefined;
  return session?.secretHash === sha256(secret) ? { ...session, key } : undefined;
}

function setCookie(gateway: Gateway, reply: FastifyReply, value: string, lifetimeMs: number): void {
  const { name, secure } = cookieOf(gateway);
  const options = { httpOnly: true, sameSite: "strict", secure, path: "/", maxAge: lifetimeMs / 1000 } as const;
  reply.header("set-cookie", stringifySetCookie({ name, value, ...options }));
}

/** Browsers share cookies between ports, so the name keeps two deployments on one host apart. */
function cookieOf(gateway: Gateway): { name: string; secure: boolean } {
  const { protocol, port } = new URL(gateway.publicUrl);
  const secure = protocol === "https:";
  return { name: `${secure ? "__Host-" : ""}counterfoil${port}`, secure };
}

function keyOf(challenge: string): string {
  return sha256(`session ${challenge}`);
}

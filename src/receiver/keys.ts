import { createPublicKey, type KeyObject } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { ed25519PublicKey } from "../evidence/keys.js";
import { Refusal } from "./refusal.js";

export interface PemKeys {
  /** One or more public keys. Each is trusted under any key id. */
  pem: string | string[];
}

export interface JwksKeys {
  /** The gateway's `/.well-known/jwks.json`. A function is asked at each fetch. */
  jwksUrl: string | (() => string);
  /** How long a revoked key may still be trusted. Default one minute. */
  maxAgeMs?: number;
  /** Permits plain HTTP beyond this machine, where whoever is on the path can put in a key of their own. */
  allowHttp?: boolean;
}

export type Keys = PemKeys | JwksKeys;

/** The trusted keys that a key id may stand for. */
export type KeyFinder = (keyId: string) => Promise<KeyObject[]>;

/** Anyone can send an unknown key id, and must not be able to flood the gateway through us. */
const FETCH_GAP_MS = 500;
const FETCH_TIMEOUT_MS = 3000;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

const keySet = z.object({ keys: z.array(z.unknown()) });
const ed25519Jwk = z.object({ kty: z.literal("OKP"), crv: z.literal("Ed25519"), x: z.string(), kid: z.string() });

export function keyFinder(keys: Keys, onError: (error: unknown) => void): KeyFinder {
  if (keys && "jwksUrl" in keys) return jwksFinder(keys, onError);
  const trusted = [keys?.pem ?? []].flat().map(parsePublicKey);
  if (trusted.length === 0) throw new TypeError("keys must be { jwksUrl } or { pem }");
  return async () => trusted;
}

function parsePublicKey(pem: string): KeyObject {
  // Node would also take a private key, which has no business on a receiver.
  if (!pem.includes("-----BEGIN PUBLIC KEY-----")) {
    throw new TypeError("keys.pem must be the text of a public key, starting -----BEGIN PUBLIC KEY-----");
  }
  return ed25519PublicKey(pem, "keys.pem");
}

function jwksFinder({ jwksUrl, maxAgeMs = 60_000, allowHttp }: JwksKeys, onError: (error: unknown) => void): KeyFinder {
  let keys = new Map<string, KeyObject>();
  let fetchedAt = -Infinity;
  let triedAt = -Infinity;
  let running: Promise<void> | undefined;
  let queued: Promise<void> | undefined;

  function address(): URL {
    const text = typeof jwksUrl === "function" ? jwksUrl() : jwksUrl;
    const url = URL.canParse(text) ? new URL(text) : undefined;
    if (url?.protocol === "https:" || (url?.protocol === "http:" && (allowHttp || LOOPBACK.test(url.hostname)))) {
      return url;
    }
    throw new TypeError("keys.jwksUrl must be an https:// URL, or http:// on loopback or with keys.allowHttp");
  }

  async function fetchNow(): Promise<void> {
    triedAt = performance.now();
    try {
      keys = await fetchKeys(address());
      fetchedAt = triedAt;
    } catch (cause) {
      onError(new Error("Could not fetch the gateway's keys", { cause }));
    }
  }

  /** Callers share the next fetch, never the running one, which may have begun before their key was made. */
  function refresh(): Promise<void> {
    queued ??= (async () => {
      await running;
      const waitMs = triedAt + FETCH_GAP_MS - performance.now();
      if (waitMs > 0) await sleep(waitMs);
      queued = undefined;
      running = fetchNow();
      await running;
    })();
    return queued;
  }

  if (typeof jwksUrl !== "function") address();

  return async (keyId) => {
    const askedAt = performance.now();
    const isCached = (): boolean => keys.has(keyId) && askedAt - fetchedAt <= maxAgeMs;
    if (!isCached()) await running;
    if (!isCached()) {
      await refresh();
      if (fetchedAt < askedAt) throw new Refusal("KEYS_UNAVAILABLE");
    } else if (askedAt - triedAt > maxAgeMs / 2) {
      void refresh();
    }
    const key = keys.get(keyId);
    return key ? [key] : [];
  };
}

async function fetchKeys(url: URL): Promise<Map<string, KeyObject>> {
  const response = await fetch(url, { redirect: "error", signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
  const body = await response.text();
  if (!response.ok) throw new Error(`${url.origin}${url.pathname} answered HTTP ${response.status}`);
  const usable = keySet.parse(JSON.parse(body)).keys.flatMap((key) => ed25519Jwk.safeParse(key).data ?? []);
  return new Map(usable.map((key) => [key.kid, createPublicKey({ key, format: "jwk" })]));
}

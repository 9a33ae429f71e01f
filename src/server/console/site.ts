/** Where the console lives, and which requests really come from it. */
import type { FastifyRequest } from "fastify";
import type { Gateway } from "../../gateway/gateway.js";

export interface Site {
  origin: string;
  /** The name to which passkeys are bound. */
  rpId: string;
}

export function siteOf({ publicUrl }: Gateway): Site {
  const { origin, hostname } = new URL(publicUrl);
  return { origin, rpId: hostname };
}

/**
 * A form or an image cannot set a header, and another site's script would need a preflight that is never granted.
 * Browsers leave `Origin` off a page's reads from its own origin, and off nothing else that has such a header.
 */
export function isFromConsole(gateway: Gateway, { headers, method }: FastifyRequest): boolean {
  if (headers["x-counterfoil-console"] !== "1") return false;
  if ((headers["sec-fetch-site"] ?? "same-origin") !== "same-origin") return false;
  return headers.origin === undefined ? method === "GET" : headers.origin === siteOf(gateway).origin;
}

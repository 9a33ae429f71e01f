/** The short-lived, single-use link with which a person gets a passkey. The command line loads this file alone. */
import { isIP } from "node:net";
import { GatewayError, storeUnavailable } from "../../api/errors.js";
import { sha256 } from "../../evidence/canonical.js";
import type { Caller } from "../../evidence/governance-documents.js";
import type { Gateway } from "../../gateway/gateway.js";
import { systemRandom } from "../../runtime/system.js";
import { siteOf } from "./site.js";

const LINK_LIFETIME_MINUTES = 15;

/** The hash of the API key tells a person from a later one of the same name. */
type StoredLink = { name: string; keyHash: string; challenge: string };

export interface Invitation {
  person: Caller;
  challenge: string;
}

/** The secret is in the fragment, which browsers send to no server, so no proxy logs it. */
export async function enrolmentLink(gateway: Gateway, name: string): Promise<string> {
  const { origin, rpId } = siteOf(gateway);
  if (isIP(rpId) || rpId.startsWith("[") || !(origin.startsWith("https:") || /(^|\.)localhost$/.test(rpId))) {
    const message = `Browsers offer no passkeys at ${origin}. Set publicUrl to an https address with a host name.`;
    throw new GatewayError("CHANGE_REFUSED", message);
  }
  await gateway.refresh();
  const person = gateway.callers.find(name);
  if (!person) throw new GatewayError("CHANGE_REFUSED", `There is no caller named ${name}.`);
  if (!person.human) throw new GatewayError("CHANGE_REFUSED", `${name} is not a person. Only people use the console.`);

  const secret = systemRandom.secret();
  const keyHash = gateway.callers.keyHash(name) as string;
  const link: StoredLink = { name, keyHash, challenge: systemRandom.secret() };
  await gateway.tokens.put(keyOf(secret), link, LINK_LIFETIME_MINUTES * 60_000).catch(storeUnavailable);
  return `${origin}/console/enrol#${secret}`;
}

/** `get` looks at a link, and `take` uses it up. */
export async function openLink(gateway: Gateway, secret: string, how: "get" | "take"): Promise<Invitation> {
  const link = (await gateway.tokens[how](keyOf(secret)).catch(storeUnavailable)) as StoredLink | undefined;
  if (link) {
    await gateway.refresh();
    const person = gateway.callers.find(link.name);
    if (person && gateway.callers.keyHash(link.name) === link.keyHash) return { person, challenge: link.challenge };
  }
  const message = `This link no longer works. A link works once, and for ${LINK_LIFETIME_MINUTES} minutes.`;
  throw new GatewayError("FORBIDDEN", message);
}

function keyOf(secret: string): string {
  return sha256(`enrolment ${secret}`);
}

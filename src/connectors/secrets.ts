/** Which parts of the settings must never come back into a record, should a target echo them. */
import { unescape as unescapeUrl } from "node:querystring";
import { decodeHTMLStrict } from "entities/decode";
import { escapeUTF8 } from "entities/escape";

/** Anything shorter would match ordinary text by chance. */
const SHORTEST_SECRET = 6;
const CREDENTIAL_NAME = /auth|key|token|secret|pass|pwd|cred|session|cookie|sig|^(code|pin)$/i;
const PUBLIC_NAME = /^(accept|content-type|user-agent)|version$/i;
const PLAIN_WORD = /^([A-Z]?[a-z]{1,11}|[A-Z]{1,12})$/;

/** The value without its scheme, the two halves of Basic credentials, and the values of cookies. */
function partsOf(value: string): string[] {
  const [, scheme = "", rest = value] = /^(\w+) +(.+)$/.exec(value) ?? [];
  if (/^basic$/i.test(scheme)) return [rest, ...Buffer.from(rest, "base64").toString().split(/:(.*)/s)];
  return [rest, ...(rest.match(/(?<==)[^;]+/g) ?? [])];
}

/** One spelling for text however a URL, a form, JSON or HTML has escaped it. */
function unescaped(text: string): string {
  const withoutCodes = unescapeUrl(text).replace(/\\u([0-9a-f]{4})/gi, (_, code) =>
    String.fromCharCode(Number.parseInt(code, 16)),
  );
  return decodeHTMLStrict(withoutCodes).replaceAll("\\", "").replaceAll("+", " ");
}

/** The forms in which `repeatsAny` looks for these values. A value may itself hold what looks like an escape. */
export function secretForms(values: string[]): string[] {
  const parts = values.flatMap(partsOf).filter((part) => part.length >= SHORTEST_SECRET);
  const spellings = (part: string): string[] => [part, encodeURIComponent(part.toWellFormed()), escapeUTF8(part)];
  const forms = parts.flatMap((part) => [part, ...spellings(part).map(unescaped)]);
  return [...new Set(forms)].filter((form) => form !== "");
}

export function repeatsAny(text: string, forms: string[]): boolean {
  return forms.length > 0 && [text, unescaped(text)].some((each) => forms.some((form) => each.includes(form)));
}

/** The values of headers or of a query. Each is a secret unless its name or its plainness shows that it is none. */
export function secretsAmong(
  pairs: Iterable<[name: string, value: unknown]>,
  fromEnvironment: string[] = [],
): string[] {
  const isOrdinary = (name: string, value: string): boolean => {
    if (CREDENTIAL_NAME.test(name)) return false;
    if (PUBLIC_NAME.test(name)) return true;
    // A word that was kept out of the file may well be a password.
    return PLAIN_WORD.test(value) && !CREDENTIAL_NAME.test(value) && !fromEnvironment.includes(value);
  };
  return [...pairs].flatMap(([name, value]) => (typeof value === "string" && !isOrdinary(name, value) ? [value] : []));
}

/** A body is what the target is meant to repeat, so there only a name tells a credential. */
export function secretsInBody(members: object): string[] {
  return secretsAmong(Object.entries(members).filter(([name]) => CREDENTIAL_NAME.test(name)));
}

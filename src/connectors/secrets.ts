/** Which parts of the settings must never come back into a record, should a target echo them. */

/** Anything shorter would match ordinary text by chance. */
const SHORTEST_SECRET = 6;
const PUBLIC_HEADER = /^(accept|content-type|user-agent)|version$/;
const CREDENTIAL_NAME = /auth|key|token|secret|pass|cookie|sig/i;

/** The value without its scheme, the two halves of Basic credentials, and the values of cookies. */
function partsOf(value: string): string[] {
  const [, scheme = "", rest = value] = /^(\w+) +(.+)$/.exec(value) ?? [];
  if (/^basic$/i.test(scheme)) return [rest, ...Buffer.from(rest, "base64").toString().split(/:(.*)/s)];
  return [rest, ...(rest.match(/(?<==)[^;]+/g) ?? [])];
}

/** The forms in which a target may quote these values. */
export function secretForms(values: string[]): string[] {
  const parts = values.flatMap(partsOf).filter((part) => part.length >= SHORTEST_SECRET);
  return [...new Set(parts.flatMap((part) => [part, encodeURIComponent(part.toWellFormed())]))];
}

export function headerSecrets(headers: Record<string, string>): string[] {
  return Object.entries(headers).flatMap(([name, value]) => (PUBLIC_HEADER.test(name) ? [] : [value]));
}

/** For places that mostly hold ordinary values, where only a name tells a credential. */
export function namedSecrets(pairs: object): string[] {
  return Object.entries(pairs).flatMap(([name, value]) =>
    CREDENTIAL_NAME.test(name) && typeof value === "string" ? [value] : [],
  );
}

/** Which parts of the settings must never come back into a record, should a target echo them. */

/** Anything shorter would match ordinary text by chance. */
const SHORTEST_SECRET = 6;
const PUBLIC_HEADER = /^(accept|content-type|user-agent)|version$/;
const CREDENTIAL_NAME = /auth|key|token|secret|pass|cookie|sig/i;

/** Each value with the forms in which a target may quote it: without its scheme, decoded, or encoded for a URL. */
export function secretForms(values: string[]): string[] {
  const forms = values.flatMap((value) => {
    const [, scheme = "", rest = value] = /^(\w+) +(.+)$/.exec(value) ?? [];
    const parts = /^basic$/i.test(scheme) ? Buffer.from(rest, "base64").toString().split(/:(.*)/s) : rest.split(/[=;]/);
    const long = parts.filter((part) => part.length >= SHORTEST_SECRET);
    return [rest, ...long].flatMap((form) => [form, encodeURIComponent(form)]);
  });
  return [...new Set(forms)].filter((form) => form.length >= SHORTEST_SECRET);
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

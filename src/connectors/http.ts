/** A team's own service, which speaks the gateway's release and probe protocol. */
import type { JsonObject } from "../evidence/canonical.js";
import type { Order } from "../gateway/ports/connector.js";
import type { Dialect, Probe } from "./dialect.js";
import { provesNothing, type Reading } from "./reading.js";
import { secretsAmong } from "./secrets.js";
import type { SettingsOf } from "./settings.js";
import { addressOf, membersOf, postJson, type Reply, shownUrl } from "./wire.js";

const RELEASE_STATUSES = ["EXECUTED", "FAILED", "PENDING"] as const;
const PROBE_STATUSES = [...RELEASE_STATUSES, "NOT_SEEN", "NOT_EXECUTED"] as const;

/** A refusal's code, as the receiver kit gives one. No other text of an error's body is repeated. */
function codeOf({ json }: Reply): string | undefined {
  const { code } = membersOf(json);
  return typeof code === "string" && /^[A-Z_]{1,40}$/.test(code) ? code : undefined;
}

function read<Status extends string>(reply: Reply, order: Order, statuses: readonly Status[]): Reading<Status> {
  if (reply.status !== 200 || reply.json === undefined) return provesNothing(reply, codeOf(reply));
  const { businessTransactionId, status, providerReference, result, reason } = membersOf(reply.json);
  if (businessTransactionId !== order.transaction.businessTransactionId) {
    return provesNothing(reply, "not about this businessTransactionId");
  }
  const proven = statuses.find((known) => known === status);
  if (!proven) return provesNothing(reply, `its status is none of ${statuses.join(", ")}`);
  return { status: proven, providerReference, result, reason };
}

export function httpDialect({ url, probeUrl, headers, fromEnvironment }: SettingsOf<"http">): Dialect {
  const releaseAddress = addressOf(url);
  const destination = { url: shownUrl(url), ...(probeUrl && { probeUrl: shownUrl(probeUrl) }) };
  const configured = (probeUrl ? [url, probeUrl] : [url]).map((href) => new URL(href));

  function probeUrlFor(stored: JsonObject): string | undefined {
    if (typeof stored.probeUrl !== "string") return stored.url === destination.url ? probeUrl : undefined;
    if (stored.probeUrl === destination.probeUrl) return probeUrl;
    // A query is stored only as a fingerprint, so such a URL cannot be put together again.
    return URL.canParse(stored.probeUrl) && !stored.probeUrl.includes("?") ? stored.probeUrl : undefined;
  }

  function probeAt(href: string): Probe {
    const address = addressOf(href);
    const credentials = configured.some(({ origin }) => origin === address.origin) ? headers : undefined;
    return {
      request: ({ transaction: { businessTransactionId }, authorization, reference }) =>
        postJson(address, JSON.stringify({ businessTransactionId, authorization, reference }), credentials),
      read: (reply, subject) => read(reply, subject, PROBE_STATUSES),
    };
  }

  return {
    destination,
    secrets: secretsAmong(
      [...Object.entries(headers), ...configured.flatMap(({ searchParams }) => [...searchParams])],
      fromEnvironment,
    ),
    releaseRequest: ({ transaction, authorization, reference }) =>
      postJson(releaseAddress, JSON.stringify({ transaction, authorization, reference }), {
        ...headers,
        "idempotency-key": reference,
      }),
    readRelease: (reply, order) => read(reply, order, RELEASE_STATUSES),
    probeFor(stored: JsonObject): Probe | undefined {
      const href = probeUrlFor(stored);
      return href === undefined ? undefined : probeAt(href);
    },
    whereToLook: ({ businessTransactionId }, reference) =>
      `In the records of the service that got the release, look for the businessTransactionId ${businessTransactionId} or the reference ${reference}.`,
  };
}

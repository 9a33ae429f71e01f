/** Connectors, sources and webhooks as a configuration file gives them. Durations come out in milliseconds. */
import { z } from "zod";
import type { JsonObject } from "../evidence/canonical.js";
import { DEFAULT_OVERDUE_AFTER_MS } from "../gateway/ports/connector.js";
import { baseUrl, credential, duration, headers, timeout, url } from "./fields.js";
import { restFields } from "./rest/settings.js";

const timing = { timeout: timeout.prefault("10s"), overdueAfter: duration.default(DEFAULT_OVERDUE_AFTER_MS) };

const connectorKinds = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("http"), url, probeUrl: url.optional(), headers, ...timing }),
  z.strictObject({
    type: z.literal("stripe"),
    apiKey: credential,
    baseUrl: baseUrl.prefault("https://api.stripe.com"),
    ...timing,
  }),
  z.strictObject({
    type: z.literal("paytm"),
    mid: credential.max(20),
    merchantKey: credential.length(16, "must be the 16 characters of a Paytm merchant key"),
    clientId: credential.max(3).optional(),
    baseUrl: baseUrl.prefault("https://secure.paytmpayments.com"),
    ...timing,
  }),
  z.strictObject({ type: z.literal("rest"), ...restFields, ...timing }),
]);

export const connectorSettings = connectorKinds.transform(({ timeout, overdueAfter, ...kind }) => ({
  ...kind,
  timeoutMs: timeout,
  overdueAfterMs: overdueAfter,
}));

export const sourceSettings = z
  .strictObject({ url, headers, timeout: timeout.prefault("2s"), maxAge: duration.prefault("30s") })
  .transform(({ timeout, maxAge, ...source }) => ({ ...source, timeoutMs: timeout, maxAgeMs: maxAge }));

const SECRET_HINT =
  "must be whsec_ and then 24 or more bytes in base64, as from: echo whsec_$(openssl rand -base64 32)";

export const webhookSettings = z
  .strictObject({
    url,
    secret: z.string().refine((secret) => {
      const key = secret.replace(/^whsec_/, "");
      return z.base64().safeParse(key).success && Buffer.byteLength(key, "base64") >= 24;
    }, SECRET_HINT),
    events: z
      .array(z.enum(["transaction", "approval", "checkpoint"]))
      .min(1)
      .default(["transaction", "approval"]),
    headers,
    timeout: timeout.prefault("15s"),
  })
  .transform(({ timeout, ...webhook }) => ({ ...webhook, timeoutMs: timeout }));

/** What the `${NAME}` variables within these settings were given. */
type Variables = { fromEnvironment?: string[] };

export type ConnectorSettings = z.output<typeof connectorSettings> & Variables;
export type SettingsOf<Type extends ConnectorSettings["type"]> = Extract<ConnectorSettings, { type: Type }>;
export type SourceSettings = z.output<typeof sourceSettings> & Variables;
export type WebhookSettings = z.output<typeof webhookSettings>;

/** The schemas that a vendor's connector gives to an action that declares none. */
export function builtInSchemas(
  settings: ConnectorSettings,
): { parameters: JsonObject; target?: JsonObject } | undefined {
  const closed = (properties: JsonObject): JsonObject => ({
    type: "object",
    required: Object.keys(properties),
    properties,
    additionalProperties: false,
  });
  if (settings.type === "stripe") {
    return {
      target: { type: "string", pattern: "^pi_[A-Za-z0-9_]+$", description: "The PaymentIntent's id" },
      parameters: closed({ amount: { type: "integer", minimum: 1, description: "In the currency's smallest unit" } }),
    };
  }
  if (settings.type === "paytm") {
    return {
      target: { type: "string", minLength: 1, maxLength: 50, description: "The order id" },
      parameters: closed({
        txnId: { type: "string", minLength: 1, maxLength: 64, description: "Paytm's id of the payment" },
        amount: { type: "integer", minimum: 1, description: "In paise" },
      }),
    };
  }
  return undefined;
}

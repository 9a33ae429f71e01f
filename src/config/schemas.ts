/** The keys of a configuration file and of a policy file. */
import { z } from "zod";
import { MAX_NAME_BYTES } from "../api/bounds.js";
import { baseUrl, duration, timeout } from "../connectors/fields.js";
import { connectorSettings, sourceSettings, webhookSettings } from "../connectors/settings.js";
import type { JsonObject } from "../evidence/canonical.js";
import type { PolicyDocument } from "../evidence/governance-documents.js";
import { signerSettings } from "../signers/settings.js";

/** Trimmed, so that a block scalar's last line break does not change a policy's hash. */
export const text = z.string().trim().min(1);

const name = z
  .string()
  .min(1)
  .refine((value) => Buffer.byteLength(value) <= MAX_NAME_BYTES, `A name can be at most ${MAX_NAME_BYTES} bytes long.`)
  .refine(
    (value) => value === value.trim() && !/\p{Cc}/u.test(value),
    "A name cannot hold control characters or outer spaces.",
  );
const label = text.pipe(name);

export const jsonObject = z.record(z.string(), z.unknown()) as z.ZodType<JsonObject>;

/** A key whose entries are all commented out is as good as absent. */
export function section<Output>(schema: z.ZodType<Output>): z.ZodType<Output> {
  return z.preprocess((value) => value ?? undefined, schema);
}

const named = <Value>(value: z.ZodType<Value>): z.ZodType<Record<string, Value>> =>
  section(z.record(name, value).default({}));

export const outcome = z.enum(["allow", "deny", "require-approval"]);

export const policyFile: z.ZodType<PolicyDocument> = z.strictObject({
  name: label,
  version: label,
  description: text.optional(),
  rules: z.array(
    z.strictObject({
      id: label,
      when: text.optional(),
      outcome,
      reason: text.optional(),
      repeats: z.boolean().optional(),
      approvers: z.strictObject({ role: label, count: z.int().min(1).optional() }).optional(),
      expires: text.optional(),
    }),
  ),
  limits: section(
    z
      .array(
        z.strictObject({
          id: label,
          per: text.optional(),
          sum: text.optional(),
          max: z.union([z.number().min(0), text], {
            error: "A limit needs a max: a number of 0 or more, or an expression.",
          }),
          window: text.optional(),
        }),
      )
      .optional(),
  ).optional(),
});

const guard = z
  .strictObject(
    { window: duration.prefault("30d"), match: z.array(z.string()).optional(), group: name.optional() },
    {
      error: ({ code }) =>
        code === "invalid_type" ? 'This must be "off" or a map such as { window: 30d }.' : undefined,
    },
  )
  .transform(({ window, ...others }) => ({ windowMs: window, ...others }));

const action = z.strictObject({
  description: text.optional(),
  connector: z.string(),
  policy: text,
  parameters: jsonObject.optional(),
  target: jsonObject.optional(),
  signals: named(z.looseObject({ source: z.string().optional() })),
  // Null stands for "off" only past this point: an empty `duplicates:` keeps the guard on.
  duplicates: z
    .preprocess((value) => (value === "off" || value === false ? null : (value ?? {})), guard.nullable())
    .prefault({}),
});

export type ActionEntry = z.output<typeof action>;

const governed = {
  actions: named(action),
  changes: section(z.strictObject({ approvals: z.int().min(0).default(0) }).prefault({})),
};

/** As much of the file as a definition needs, which leaves out every secret. */
export const definitionPart = z.object({
  ...governed,
  connectors: named(z.object({ type: z.string() })),
  sources: named(z.unknown()),
});

const listen = z.string().transform((value, context) => {
  const [, ipv6, host = ipv6 ?? "127.0.0.1", port] = /^(?:\[([\da-f:.]+)\]:|([\w.-]+):)?(\d{1,5})$/i.exec(value) ?? [];
  if (!(Number(port) <= 65_535)) context.addIssue('This must be HOST:PORT, such as 127.0.0.1:7800 or "[::]:7800".');
  return { host, port: Number(port) };
});

export const POSTGRES_URL = /^postgres(ql)?:\/\//;

const database = text.refine(
  // Anything else with a colon or an equals sign is a mistyped address, and must not become a new, empty database.
  (value) => POSTGRES_URL.test(value) || !/^([\w+.-]{2,}:|:memory:|\w+=)/.test(value),
  "This must be the path of a SQLite file, or a URL that starts with postgres://.",
);

const rate = { perSecond: z.number().positive(), burst: z.int().min(1).optional() };

const server = z
  .strictObject({
    maxInFlight: z.int().min(1).default(4096),
    requestTimeout: timeout.prefault("30s"),
    rateLimit: z
      .strictObject({ ...rate, perSecond: rate.perSecond.optional(), callers: named(z.strictObject(rate)) })
      .refine(
        ({ perSecond, burst }) => perSecond !== undefined || burst === undefined,
        "`burst` needs `perSecond` beside it.",
      )
      .optional(),
    tls: z.strictObject({ cert: text, key: text }).optional(),
    trustedProxies: z
      .array(
        z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], { error: "This must be an IP address or a CIDR range." }),
      )
      .default([]),
  })
  .transform(({ requestTimeout, ...others }) => ({ ...others, requestTimeoutMs: requestTimeout }));

/** An endpoint's queue is named after its URL, so two entries would take each other's messages. */
const webhooks = z.array(webhookSettings).superRefine((entries, context) => {
  const message = "An earlier webhook has this URL. Give one entry all of its events.";
  for (const [index, { url }] of entries.entries()) {
    if (entries.findIndex((other) => other.url === url) < index)
      context.addIssue({ code: "custom", path: [index, "url"], message });
  }
});

export const configFile = z.strictObject({
  // A C2SP signed note's key name.
  origin: name.regex(/^[^\s\u0085+]*$/, 'An origin cannot hold spaces or "+". Use a name such as refunds.example.com.'),
  listen: listen.prefault("127.0.0.1:7800"),
  publicUrl: baseUrl.optional(),
  stateDir: text.default("state"),
  database: database.default("data/counterfoil.db"),
  signer: signerSettings.prefault({ type: "local", dir: "data/keys" }),
  tenants: named(section(z.strictObject({ signer: signerSettings.optional() }).default({}))),
  authorizationTtl: duration.prefault("120s"),
  connectors: named(connectorSettings),
  sources: named(sourceSettings),
  webhooks: section(webhooks.default([])),
  logLevel: z.enum(["debug", "info", "warn", "error"]).default("info"),
  server: section(server.prefault({})),
  ...governed,
});

import { z } from "zod";
import { parseDuration } from "../policy/duration.js";

const text = z.string().min(1);
const url = z.url({ protocol: /^https?$/, error: "Expected an http:// or https:// URL" });

/** Milliseconds once parsed. Shorter refuses requests when the signer is merely busy; longer keeps callers waiting. */
const timeout = z
  .string()
  .transform((value, context) => {
    const milliseconds = parseDuration(value);
    if (milliseconds && milliseconds <= 60_000) return milliseconds;
    context.addIssue({ code: "custom", message: "Expected a duration of at most 60s, such as 500ms or 3s" });
    return z.NEVER;
  })
  .prefault("3s");

const local = z.strictObject({ type: z.literal("local"), dir: text });

const awsKms = z.strictObject({
  type: z.literal("aws-kms"),
  keyId: text,
  // Required, because without one the SDK goes looking for instance metadata.
  region: text,
  endpoint: url.optional(),
  timeout,
});

const vault = z.strictObject({
  type: z.literal("vault"),
  url,
  token: text,
  key: text,
  mount: text.default("transit"),
  namespace: text.optional(),
  timeout,
});

export const signerSettings = z.discriminatedUnion("type", [local, awsKms, vault]);

export type SignerSettings = z.output<typeof signerSettings>;
export type AwsKmsSettings = z.output<typeof awsKms>;
export type VaultSettings = z.output<typeof vault>;

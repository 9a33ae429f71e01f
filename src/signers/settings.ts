/** Signers as a configuration file gives them. */
import { z } from "zod";
import { baseUrl, credential, timeout } from "../connectors/fields.js";

const text = z.string().min(1, "must not be empty");

/** Shorter refuses requests when the signer is merely busy. Longer keeps callers waiting when it is down. */
const timing = { timeout: timeout.prefault("3s") };

export const signerSettings = z
  .discriminatedUnion("type", [
    z.strictObject({ type: z.literal("local"), dir: text }),
    // The region is required, because without one the SDK goes looking for instance metadata.
    z.strictObject({ type: z.literal("aws-kms"), keyId: text, region: text, endpoint: baseUrl.optional(), ...timing }),
    z.strictObject({
      type: z.literal("vault"),
      url: baseUrl,
      token: credential,
      key: text,
      mount: text.default("transit"),
      namespace: credential.optional(),
      ...timing,
    }),
  ])
  .transform((settings) => {
    if (settings.type === "local") return settings;
    const { timeout, ...remote } = settings;
    return { ...remote, timeoutMs: timeout };
  });

export type SignerSettings = z.output<typeof signerSettings>;
export type AwsKmsSettings = Extract<SignerSettings, { type: "aws-kms" }>;
export type VaultSettings = Extract<SignerSettings, { type: "vault" }>;

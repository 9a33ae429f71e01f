/** What callers send. Each schema gives a type, the validation and the OpenAPI text. */
import { z } from "zod";
import type { JsonObject } from "../evidence/canonical.js";
import { quoted } from "../evidence/format.js";
import { MAX_NAME_BYTES, TRANSACTION_ID } from "./bounds.js";
import { type ErrorCode, GatewayError } from "./errors.js";

export const MAX_BODY_BYTES = 1024 * 1024;
const MAX_TARGET_BYTES = 512;
const MAX_NOTE_CHARACTERS = 2000;

function line(maxBytes: number): z.ZodString {
  return z
    .string()
    .refine((text) => text.trim() !== "", "must not be blank")
    .refine((text) => Buffer.byteLength(text) <= maxBytes, `must be at most ${maxBytes} bytes`)
    .refine((text) => !/\p{Cc}/u.test(text), "must not hold a control character");
}

export const transactionId = z
  .string()
  .regex(TRANSACTION_ID, "must be 1 to 128 of A-Za-z0-9._:- and start with a letter or digit");
export const name = line(MAX_NAME_BYTES);
const target = line(MAX_TARGET_BYTES);
const note = z
  .string()
  .max(MAX_NOTE_CHARACTERS, `must be at most ${MAX_NOTE_CHARACTERS} characters`)
  .refine((text) => text.trim() !== "", "must say what you checked");

// Passed on as it came, not copied: what is signed must be what was sent.
const jsonObject = z
  .custom<JsonObject>(
    (value) => typeof value === "object" && value !== null && !Array.isArray(value),
    "must be an object",
  )
  .meta({ type: "object" });

export const executionStatus = z.enum(["EXECUTED", "FAILED", "NOT_EXECUTED", "PENDING", "UNKNOWN"]);
export const intentState = z.enum(["PREPARED", "RELEASED", "FINALIZED", "ERRORED", "RESOLVED", "NOT_RELEASED"]);

export const executeRequest = z.strictObject({
  businessTransactionId: transactionId.describe("Your idempotency key, for ever. Choose and save it before you send."),
  action: name,
  target: target.describe("The one thing that is acted on, such as an order id."),
  parameters: jsonObject,
  signals: jsonObject.optional().describe("Facts that the caller claims."),
  repeatOf: transactionId.optional().describe("The earlier transaction that this one repeats on purpose."),
});
export type ExecuteRequest = z.infer<typeof executeRequest>;

export const dryRunRequest = executeRequest.partial({ businessTransactionId: true });
export type DryRunRequest = z.infer<typeof dryRunRequest>;

export const resolveRequest = z.strictObject({ resolution: z.enum(["EXECUTED", "NOT_EXECUTED"]), note });
export type ResolveRequest = z.infer<typeof resolveRequest>;

export const correctRequest = z.strictObject({ status: z.enum(["EXECUTED", "FAILED", "NOT_EXECUTED"]), note });
export type CorrectRequest = z.infer<typeof correctRequest>;

export const acknowledgeRequest = z.strictObject({ note: note.optional() });
export type AcknowledgeRequest = z.infer<typeof acknowledgeRequest>;

export const pauseRequest = z.strictObject({ action: name.optional(), reason: note.optional() });
export type PauseRequest = z.infer<typeof pauseRequest>;

const encoded = z.string().max(8192);

/** The gateway builds the statement itself and compares, so only the signer's own choices are read from it. */
export const verdictRequest = z.strictObject({
  statement: z.looseObject({ verdict: z.enum(["APPROVE", "REJECT"]), reason: note.optional() }),
  proof: z.discriminatedUnion("type", [
    z.strictObject({ type: z.literal("ed25519"), value: encoded }),
    z.strictObject({
      type: z.literal("passkey"),
      credentialId: encoded,
      authenticatorData: encoded,
      clientDataJSON: encoded,
      signature: encoded,
    }),
  ]),
});
export type VerdictRequest = z.infer<typeof verdictRequest>;

export const pageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(200).default(50),
  cursor: z
    .string()
    .regex(/^\d{1,15}$/, "must be the nextCursor of an earlier page")
    .optional(),
});
export type PageQuery = z.infer<typeof pageQuery>;

export const waitQuery = z.strictObject({
  wait: z.coerce.number().min(0).max(300).default(0).describe("Seconds to hold the answer while PENDING or UNKNOWN."),
});

export const transactionQuery = pageQuery.extend({
  status: executionStatus.optional(),
  state: intentState.optional(),
  action: name.optional(),
  caller: name.optional(),
  target: target.optional(),
  search: target.optional().describe("A whole transaction id or target."),
  from: z.iso.datetime({ offset: true }).optional(),
  before: z.iso.datetime({ offset: true }).optional(),
});
export type TransactionQuery = z.infer<typeof transactionQuery>;

/** Throws an error that names the member at fault. */
export function parse<Value>(schema: z.ZodType<Value>, input: unknown, code: ErrorCode = "INVALID_REQUEST"): Value {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const issue = result.error.issues[0] as z.core.$ZodIssue;
  const member = issue.path.join(".") || "The request";
  if (issue.code === "unrecognized_keys") {
    throw new GatewayError(code, `${member} has an unknown member, ${quoted(issue.keys[0])}.`);
  }
  const value = issue.path.reduce((parent, key) => (parent as Record<PropertyKey, unknown> | undefined)?.[key], input);
  const fault = issue.message.startsWith("must ") ? ` ${issue.message}` : `: ${issue.message}`;
  throw new GatewayError(code, `${member}${value === undefined ? " is required" : fault}.`);
}

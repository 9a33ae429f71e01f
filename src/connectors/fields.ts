/** Schemas that several kinds of settings share. No message repeats a value, because it may be a secret. */
import { z } from "zod";
import { DURATION_HINT, parsePeriod } from "../policy/duration.js";

const LONGEST_TIMEOUT_MS = 3_600_000;
const HEADER_NAME = /^[!#$%&'*+.^_`|~0-9A-Za-z-]+$/;
const TRANSPORT_HEADER = /^(host|connection|content-length|transfer-encoding|keep-alive|upgrade|expect|te)$/i;

export const HEADER_VALUE = /^[\t\x20-\x7e]*$/;

export const duration = z
  .string({ error: DURATION_HINT })
  .transform((text) => parsePeriod(text) ?? 0)
  .refine((ms) => ms > 0, DURATION_HINT);

export const timeout = duration.refine((ms) => ms <= LONGEST_TIMEOUT_MS, "This must be 1h or less.");

export const headerValue = z
  .string()
  .regex(HEADER_VALUE, "must be printable ASCII on one line (does it end in a line break?)");

export const credential = headerValue.min(1, "must not be empty");

/** Header names come out in lower case. */
export function headersOf(value: z.ZodType<string>): z.ZodType<Record<string, string>> {
  return z
    .record(z.string(), value)
    .superRefine((headers, context) => {
      const seen = new Set<string>();
      for (const name of Object.keys(headers)) {
        const fault = (message: string): void => context.addIssue({ code: "custom", path: [name], message });
        if (!HEADER_NAME.test(name)) fault("is not a valid header name");
        else if (TRANSPORT_HEADER.test(name)) fault("is a header that the gateway sets itself");
        else if (seen.has(name.toLowerCase())) fault("is given twice");
        seen.add(name.toLowerCase());
      }
    })
    .transform((headers) => Object.fromEntries(Object.entries(headers).map(([name, v]) => [name.toLowerCase(), v])))
    .prefault({});
}

export const headers = headersOf(headerValue);

export const url = z
  .string()
  .superRefine((text, context) => {
    const parsed = URL.canParse(text) ? new URL(text) : undefined;
    if (parsed?.protocol !== "http:" && parsed?.protocol !== "https:") {
      context.addIssue("must be a URL that starts with http:// or https://");
    } else if (parsed.username || parsed.password) {
      context.addIssue("must not hold a user name or password; put credentials in headers");
    } else if (text.includes("#")) {
      context.addIssue("must not have a #fragment");
    }
  })
  .transform((text) => new URL(text).href);

/** Comes out with no slash at its end. */
export const baseUrl = url
  .refine((href) => !href.includes("?"), "must not have a ?query")
  .transform((href) => href.replace(/\/$/, ""));

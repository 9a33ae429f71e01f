/** Money, numbers and times, in the reader's locale. */

const CURRENCIES = new Set(Intl.supportedValuesOf("currency"));
// ISO 4217's exponents. Intl's own are for display: it gives the rupiah none, which would show 100 times too much.
const WITHOUT_MINOR_UNIT = "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF".split(" ");
const IN_THOUSANDTHS = "BHD IQD JOD KWD LYD OMR TND".split(" ");

const TIME_UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

/** Undefined unless the amount is a whole number of minor units and the currency is named. Nothing is guessed. */
export function money(amount: unknown, currency: unknown): string | undefined {
  const code = typeof currency === "string" && /^[a-z]{3}$/i.test(currency) ? currency.toUpperCase() : "";
  if (!Number.isSafeInteger(amount) || !CURRENCIES.has(code)) return undefined;
  const digits = WITHOUT_MINOR_UNIT.includes(code) ? 0 : IN_THOUSANDTHS.includes(code) ? 3 : 2;
  const format = new Intl.NumberFormat(undefined, { style: "currency", currency: code, minimumFractionDigits: digits });
  // As decimal text, since dividing would round a large amount.
  return format.format(`${amount}E-${digits}` as `${number}`);
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

export function relativeTime(iso: string): string {
  const aheadMs = Date.parse(iso) - Date.now();
  const unit = TIME_UNITS.find(([, ms]) => Math.abs(aheadMs) >= ms);
  if (!unit) return aheadMs > 2_000 ? "in under a minute" : "just now";
  return new Intl.RelativeTimeFormat("en").format(Math.trunc(aheadMs / unit[1]), unit[0]);
}

export function exactTime(iso: string): string {
  return new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
}

/** `POLICY_DENIED` and `trust-record` become "Policy denied" and "Trust record". */
export function inWords(code: string): string {
  const words = code.replace(/[_-]/g, " ").toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

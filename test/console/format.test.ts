import { expect, it } from "vitest";
import { money } from "../../console/src/format.js";

/** The machine's locale chooses the separators, so they are compared apart from the digits. */
const parts = (text) => /([\d\D]*?)(?:\D(\d{1,3}))?$/.exec(text.replace(/^\D+|\D+$/g, "")).slice(1);

it.each([
  [78_050, "INR", "780", "50"],
  [5, "usd", "0", "05"],
  [500, "JPY", "500", undefined],
  [1_005, "KWD", "1", "005"],
  [10_000, "IDR", "100", "00"],
  [Number.MAX_SAFE_INTEGER, "EUR", "90071992547409", "91"],
])("shows %d %s by that currency's minor unit, without rounding", (amount, currency, whole, fraction) => {
  const [shownWhole, shownFraction] = parts(money(amount, currency));
  expect([shownWhole.replace(/\D/g, ""), shownFraction]).toEqual([whole, fraction]);
});

it.each([
  [100, undefined],
  [100, "ZZZ"],
  [100, "rupees"],
  [100, "ınr"],
  [7.5, "INR"],
  ["100", "INR"],
])("does not guess what %j %j means", (amount, currency) => {
  expect(money(amount, currency)).toBeUndefined();
});

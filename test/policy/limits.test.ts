import { expect, test } from "vitest";
import { actionWith, input } from "./actions.js";

const limitOf = (limit, name = "refund") =>
  actionWith({ name, limits: [{ id: "limit", max: 10, ...limit }] }).limits[0];

test("a bare limit counts all requests together, for ever", () => {
  const limit = limitOf({});
  expect(limit).toMatchObject({ windowMs: null, perTarget: false });
  expect(limit.measure(input())).toEqual({ per: "", amount: 1 });
  expect(limit.max(input())).toBe(10);
});

test("another spelling of a target shares its total", () => {
  const request = input({ amount: 7 }, { target: " Straße-1 " });
  const limit = limitOf({ per: "target", sum: "parameters.amount" });
  expect(limit.perTarget).toBe(true);
  expect(limit.measure(request)).toEqual({ per: "strasse-1", amount: 7 });
  const joined = limitOf({ per: "[caller.id, target]" });
  expect(joined.perTarget).toBe(false);
  expect(joined.measure(request).per).toBe('["agent","strasse-1"]');
});

test.each([{ amount: -1 }, { amount: Number.MAX_SAFE_INTEGER }, {}])("%j cannot be measured", (parameters) => {
  expect(() => limitOf({ sum: "parameters.amount * 2" }).measure(input(parameters))).toThrow(/amount/);
});

test("max can be an expression, and throws unless that gives a finite number", () => {
  expect(limitOf({ max: "signals.total * 0.5" }).max(input({}, { signals: { total: 9 } }))).toBe(4.5);
  expect(() => limitOf({ max: "signals.total" }).max(input())).toThrow("signals.total is missing");
  expect(() => limitOf({ max: "1.0 / parameters.rate" }).max(input({ rate: 0 }))).toThrow("finite");
});

test("the meter follows what is added up, and not the ceiling", () => {
  const { meter } = limitOf({ window: "24h" });
  expect(limitOf({ window: "1d", max: 99 }).meter).toBe(meter);
  const changes = [{ id: "other" }, { per: "target" }, { sum: "parameters.amount" }, { window: "2d" }];
  for (const change of changes) expect(limitOf({ window: "24h", ...change }).meter).not.toBe(meter);
  expect(limitOf({ window: "24h" }, "payout").meter).not.toBe(meter);
});

test.each([
  [{ sum: "parameters.rate" }, "limits[0].sum: This must give an integer"],
  [{ per: "parameters.address" }, "limits[0].per: This must give a string"],
  [{ max: "target" }, "limits[0].max: This must give a number"],
  [{ window: "0s" }, "limits[0].window: This must be a duration"],
  [{ window: "99999999d" }, "limits[0].window: This must be a duration"],
])("refuses %j", (limit, message) => {
  expect(() => limitOf(limit)).toThrow(message);
});

test("refuses a repeated id", () => {
  const limit = { id: "daily", max: 1 };
  expect(() => actionWith({ limits: [limit, limit] })).toThrow('limits[1].id: The id "daily" is used twice');
});

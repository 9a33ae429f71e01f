import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { DefinitionError } from "../../src/policy/faults.js";
import { actionWith, input } from "./actions.js";

const allowWhen = (when) => actionWith({ rules: [{ id: "rule", when, outcome: "allow" }] });
const allow = { id: "all", outcome: "allow" };
const ask = { id: "ask", outcome: "require-approval", approvers: { role: "manager" } };

describe("deciding", () => {
  test("the first match wins, and no match denies", () => {
    const action = actionWith({
      rules: [
        { id: "large", when: "parameters.amount > 100", outcome: "deny", reason: "Too large." },
        { id: "some", when: "parameters.amount > 10", outcome: "allow" },
      ],
    });
    expect(action.decide(input({ amount: 101 }))).toEqual({ outcome: "deny", rule: "large", reason: "Too large." });
    expect(action.decide(input({ amount: 100 }))).toEqual({ outcome: "allow", rule: "some" });
    expect(action.decide(input({ amount: 10 }))).toMatchObject({ outcome: "deny", rule: null });
  });

  test("a deny rule that throws denies, though an allow rule would match", () => {
    const action = actionWith({ rules: [{ id: "unverified", when: "!signals.verified", outcome: "deny" }, allow] });
    expect(action.decide(input())).toEqual({
      outcome: "deny",
      rule: "unverified",
      reason: 'Rule "unverified" could not be evaluated: signals.verified is missing.',
    });
  });

  test.each([
    "int(parameters.reason) > 0",
    "parameters.fees[parameters.reason] > 0",
    "timestamp(parameters.reason) > now",
    "now.getHours(parameters.reason) > 0",
    "parameters.amount / 0.0 > 1",
  ])("the reason for a failure of %s holds nothing of the request", (when) => {
    const ruling = allowWhen(when).decide(input({ amount: 0, reason: "private".repeat(100_000), fees: {} }));
    expect(ruling).toMatchObject({ outcome: "deny", rule: "rule" });
    expect(ruling.reason).not.toContain("private");
  });

  test.each(["NaN", "-Infinity", " "])("the text %j does not slip past a deny as a number", (reason) => {
    const action = actionWith({
      rules: [{ id: "large", when: "double(parameters.reason) > 5", outcome: "deny" }, allow],
    });
    expect(action.decide(input({ reason })).outcome).toBe("deny");
    expect(action.decide(input({ reason: "4.5" })).outcome).toBe("allow");
  });

  test("an approval needs one person within a day unless the rule says otherwise", () => {
    expect(actionWith({ rules: [ask] }).decide(input())).toMatchObject({ count: 1, expiresInMs: 86_400_000 });
    const rules = [{ ...ask, approvers: { role: "finance", count: 2 }, expires: "5m" }];
    expect(actionWith({ rules }).decide(input())).toMatchObject({ role: "finance", count: 2, expiresInMs: 300_000 });
  });

  test("a repeat skips allow rules that do not say `repeats`, even a catch-all", () => {
    const repeat = input({}, { repeatOf: "earlier" });
    expect(actionWith({ rules: [allow] }).decide(repeat)).toMatchObject({ outcome: "deny", rule: null });
    expect(actionWith({ rules: [allow, ask] }).decide(repeat).rule).toBe("ask");
    expect(actionWith({ rules: [allow, ask] }).decide(input()).rule).toBe("all");
    expect(actionWith({ rules: [{ ...allow, repeats: true }] }).decide(repeat).outcome).toBe("allow");
  });

  test.each([
    ["parameters.amount == 5.0 && parameters.rate == 2 && parameters.rate != 3", { amount: 5, rate: 2 }],
    ["parameters.amount * parameters.rate == 7.5 && parameters.amount % 2 == 1", { amount: 5, rate: 1.5 }],
    ["parameters.amount + 2 == 9007199254740993", { amount: Number.MAX_SAFE_INTEGER }],
    ["!has(parameters.reason) && !has(parameters.amount)", { reason: null }],
    ["has(parameters.amount) && has(parameters.reason)", { amount: 0, reason: "" }],
    ["!has(parameters.constructor) && !has(parameters.address.country)", { address: {} }],
    [
      "parameters.constructor == 'x' && parameters.extra.constructor == 1",
      { constructor: "x", extra: { constructor: 1 } },
    ],
    ["parameters.lines.all(l, l.quantity < 3 && !has(l.sku))", { lines: [{ quantity: 1 }, { quantity: 2 }] }],
    ["parameters.tags.exists(t, t.matches('^a+$')) && 'b' in parameters.tags", { tags: ["b", "aa"] }],
    ["parameters.fees['card'] + 1 == 3 && !('toString' in parameters.fees)", { fees: { card: 2 } }],
    ["parameters.extra.n == 2 && parameters.extra.n * 2 > 3", { extra: { n: 2 } }],
    ["double(parameters.amount) / 2 == 2.5 && double(parameters.extra) == 1", { amount: 5, extra: 1 }],
    ["now - duration('1h') < now", {}],
    ["caller.tenant != 'acme' && !has(caller.tenant) && !has( caller.tenant )", {}],
    ["now < timestamp('2030-01-02T00:00:00Z') && now.getFullYear() == 2030", {}],
  ])("%s", (when, parameters) => {
    expect(allowWhen(when).decide(input(parameters))).toEqual({ outcome: "allow", rule: "rule" });
  });

  test("a caller's tenant is present when it has one", () => {
    const request = input({}, { caller: { id: "agent", tenant: "acme" } });
    expect(allowWhen("has(caller.tenant) && caller.tenant == 'acme'").decide(request).outcome).toBe("allow");
  });

  test("never throws, and allows only what the rule says, whatever the parameters hold", async () => {
    const action = allowWhen("parameters.amount <= 100");
    const parameters = fc.dictionary(
      fc.constantFrom("amount", "lines", "__proto__"),
      fc.oneof(fc.jsonValue(), fc.nat(200)),
    );
    await fc.assert(
      fc.property(parameters, (values) => {
        const isSmall = Number.isInteger(values.amount) && values.amount <= 100;
        expect(action.decide(input(values)).outcome).toBe(isSmall ? "allow" : "deny");
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
});

describe("loading", () => {
  test.each([
    ["parameters.amont > 1", 'Did you mean "amount"?'],
    ["parameters['amont'] > 1", 'Did you mean "amount"?'],
    ["has(parameters.reson)", 'Did you mean "reason"?'],
    ["!(has(signals.verified)) || (has(signals.verifed))", 'Did you mean "verified"?'],
    ["parameters.lines.exists(l, has(l.skuu))", 'Did you mean "sku"?'],
    ["parameters.address.contry == 'IN'", 'Did you mean "country"?'],
    ["paramters.amount > 1", 'Did you mean "parameters"?'],
    ["amount > 1", 'Did you mean "parameters.amount"?'],
    ["caller.name == 'x'", "The choices are: id, tenant."],
    ["parameters.amount > '1'", "do not fit together (int > string)"],
    ["parameters.amount", "must give true or false, but it gives int"],
    ["parameters.amount = 1", "at character 19"],
    ["target.matches(parameters.reason)", "written out in the policy"],
    ["duration(parameters.reason) > duration('1h')", "written out in the policy"],
    ["parameters.reason != null", "Use has()"],
    ["target.matches('(')", "rules[0].when"],
  ])("refuses %s", (when, message) => {
    expect(() => allowWhen(when)).toThrow(message);
  });

  test.each([
    [[{ ...allow, when: "false" }, allow], 'rules[1].id: The id "all" is used twice'],
    [[ask, allow], 'rules[1]: Rule "all" can never be reached'],
    [[{ ...ask, when: "true" }, allow], "can never be reached"],
    [[allow, { ...allow, id: "next" }], "can never be reached"],
    [[{ ...allow, repeats: true }, ask], "can never be reached"],
    [[{ ...ask, outcome: "allow" }], "rules[0].approvers: This belongs only with"],
    [[{ ...ask, repeats: false }], "rules[0].repeats: This belongs only with"],
    [[{ id: "ask", outcome: "require-approval" }], "Say who approves"],
    [[{ ...ask, expires: "24" }], "rules[0].expires: This must be a duration"],
  ])("refuses the rules %j", (rules, message) => {
    expect(() => actionWith({ rules })).toThrow(message);
  });

  test("reports every fault at once", () => {
    const rules = [
      { ...allow, when: "a" },
      { ...ask, when: "b" },
    ];
    expect(() => actionWith({ rules, limits: [{ id: "l", max: "c" }] })).toThrow(
      /rules\[0].*\n.*rules\[1].*\n.*limits\[0]/,
    );
  });

  test("any run of tokens is refused with its place, or decides without throwing", async () => {
    const atoms = [
      "parameters.amount",
      "parameters.rate",
      "has(caller.tenant)",
      "has(signals.total)",
      "target",
      "1",
      "0.5",
      "'a'",
    ];
    const joints = [" > ", " == ", " && ", " || !", " * ", " in ", ".", "(", ")", "[", " ? ", " : ", ".matches("];
    const pair = fc.tuple(fc.constantFrom(...joints), fc.constantFrom(...atoms));
    const outcomes = new Set();
    await fc.assert(
      fc.property(fc.constantFrom(...atoms), fc.array(pair, { maxLength: 3 }), (first, rest) => {
        try {
          outcomes.add(allowWhen(first + rest.flat().join("")).decide(input({ amount: 2 })).outcome);
        } catch (error) {
          expect(error).toBeInstanceOf(DefinitionError);
          expect(error.faults[0].path).toEqual(["policy", "rules", 0, "when"]);
          outcomes.add("refused");
        }
      }),
      { seed: 2, numRuns: 400 },
    );
    expect(outcomes).toEqual(new Set(["allow", "deny", "refused"]));
  });
});

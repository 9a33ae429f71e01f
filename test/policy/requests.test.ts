import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { actionWith, input, object } from "./actions.js";

const faultOf = (schema, value) => actionWith({ parameters: object({ x: schema }) }).requestFault(input({ x: value }));
const text = { type: "string" };

describe("a request", () => {
  test.each([
    [{ amont: 1 }, 'parameters.amont is not declared. Did you mean "amount"?'],
    [{ address: { city: "Pune" } }, "parameters.address.city is not declared"],
    [{ lines: [{}, { price: 1 }] }, "parameters.lines[1].price is not declared"],
    [{ amount: "5" }, "parameters.amount must be of type integer."],
    [{ lines: [{ quantity: 1.5 }] }, "parameters.lines[0].quantity must be of type integer."],
    [{ fees: { "a/b": "x" } }, 'parameters.fees["a/b"] must be of type integer.'],
    [JSON.parse('{"__proto__": {"amount": 1}}'), "parameters.__proto__ is not declared"],
    [JSON.parse('{"fees": {"__proto__": "x"}}'), "parameters.fees.__proto__ must be of type integer."],
    [{ toJSON: 1 }, "parameters.toJSON is not declared"],
    [{ address: { constructor: 1 } }, "parameters.address.constructor is not declared"],
  ])("with %j is refused by name", (parameters, message) => {
    expect(actionWith({}).requestFault(input(parameters))).toContain(message);
  });

  test("may hold any member where the schema says so", () => {
    expect(actionWith({}).requestFault(input({ fees: { toJSON: 1 }, extra: { a: [{ b: 1 }] } }))).toBeUndefined();
    const patterned = { type: "object", patternProperties: { "^x-": object({ a: text }) } };
    expect(faultOf(patterned, { "x-1": { a: "" } })).toBeUndefined();
    expect(faultOf(patterned, { "x-1": { b: "" } })).toContain("x-1.b is not declared");
    expect(faultOf(patterned, { y: {} })).toContain("y is not declared");
  });

  test("is closed across branches and references", () => {
    const parameters = {
      $schema: "http://json-schema.org/draft-07/schema#",
      allOf: [object({ a: { $ref: "#/definitions/item" } }), object({ b: { anyOf: [text, object({ c: text })] } })],
      definitions: { item: object({ n: { type: "integer" } }) },
    };
    const action = actionWith({ parameters, rules: [{ id: "r", when: "parameters.a.n % 2 == 1", outcome: "allow" }] });
    expect(action.requestFault(input({ a: { n: 1 }, b: { c: "" } }))).toBeUndefined();
    expect(action.requestFault(input({ a: { m: 1 } }))).toContain("a.m is not declared");
    expect(action.requestFault(input({ b: { d: 1 } }))).toContain("b.d is not declared");
    expect(action.decide(input({ a: { n: 1 } })).outcome).toBe("allow");
  });

  test("is never changed, and inherited members do not count as given", () => {
    const request = input({});
    const parameters = object({ currency: { ...text, default: "INR" }, toString: text }, { required: ["toString"] });
    expect(actionWith({ parameters }).requestFault(request)).toBe("parameters.toString is required.");
    expect(request.parameters).toEqual({});
  });

  test("cannot supply a fetched or undeclared signal", () => {
    const action = actionWith({});
    const claim = (signals) => action.requestFault(input({}, { signals }));
    expect(claim({ verified: true })).toBeUndefined();
    expect(claim({ verified: "yes" })).toBe("signals.verified must be of type boolean.");
    expect(claim({ total: 1 })).toContain("a caller cannot supply it");
    expect(claim({ approved: true })).toContain("signals.approved is not declared");
    expect(claim({ constructor: true })).toContain("signals.constructor is not declared");
    expect(action.signalFault("total", 1)).toBeUndefined();
    expect(action.signalFault("total", undefined)).toBe("signals.total must be of type integer.");
  });

  test("has its target checked", () => {
    const action = actionWith({ target: { ...text, pattern: "^pi_" } });
    expect(action.requestFault(input())).toContain("target must match pattern");
    expect(action.requestFault(input({}, { target: "pi_1" }))).toBeUndefined();
  });

  test("meets each pattern's own expression", () => {
    expect(faultOf({ ...text, pattern: "^a$" }, "a")).toBeUndefined();
    expect(faultOf({ ...text, pattern: "^b$" }, "a")).toContain("must match");
  });

  test("gets a short answer, however large or odd it is", async () => {
    const action = actionWith({});
    expect(action.requestFault(input({ ["x".repeat(1_000_000)]: 1 })).length).toBeLessThan(400);
    expect(faultOf({ const: { a: 1 } }, { valueOf: 1 })).toContain("parameters.x");
    const parameters = fc.dictionary(fc.constantFrom("amount", "lines", "address", "fees", "tags"), fc.jsonValue());
    await fc.assert(
      fc.property(parameters, (values) =>
        /^(parameters\..{1,600}|undefined)$/.test(String(action.requestFault(input(values)))),
      ),
      { seed: 1, numRuns: 1000 },
    );
  });
});

// Any of these would outlast the test's time-out if its cost were not linear.
describe("a megabyte", () => {
  test("of items is checked for uniqueness", () => {
    const unique = { type: "array", uniqueItems: true };
    const items = Array.from({ length: 150_000 }, (_, index) => [index]);
    expect(faultOf(unique, items)).toBeUndefined();
    expect(
      faultOf(unique, [
        { a: 1, b: 2 },
        { b: 2, a: 1 },
      ]),
    ).toContain("the same item twice");
    expect(faultOf(unique, [1, "1"])).toBeUndefined();
  });

  test("of text meets a pattern that would backtrack for ever", () => {
    const reason = `${"a".repeat(1_000_000)}!`;
    expect(faultOf({ ...text, pattern: "^(a+)+$" }, reason)).toContain("must match");
    const rules = [{ id: "r", when: "!parameters.reason.matches('^(a+)+$')", outcome: "allow" }];
    expect(actionWith({ rules }).decide(input({ reason })).outcome).toBe("allow");
  });

  test("of text fits no format", () => {
    expect(faultOf({ ...text, format: "email" }, "a@example.com")).toBeUndefined();
    expect(faultOf({ ...text, format: "date" }, "2030-02-30")).toContain("format");
    expect(faultOf({ ...text, format: "email" }, "a.".repeat(500_000))).toContain("format");
  });
});

test.each([
  [{ type: "intger" }, 'properties.x.type: "intger" is not known. Did you mean "integer"?'],
  [{ type: "integer", maximun: 5 }, 'properties.x.maximun: Unknown keyword "maximun". Did you mean "maximum"?'],
  [{ ...text, format: "emial" }, 'properties.x.format: Unknown format "emial". Did you mean "email"?'],
  [{ ...text, required: true }, "properties.x.required: This must be array"],
  [{ $ref: "#" }, "leads back to itself"],
  [{ $ref: "other.json" }, "must point into the same schema"],
  [{ $ref: "#/$defs/absent" }, "cannot be used"],
  [{ ...text, pattern: "(?=a)" }, "unsupported"],
  [{ ...text, pattern: "(a)\\1" }, "cannot be used"],
  [{ ...text, pattern: "(" }, "cannot be used"],
])("the schema %j is refused", (schema, message) => {
  expect(() => faultOf(schema, 1)).toThrow(message);
});

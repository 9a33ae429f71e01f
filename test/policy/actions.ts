import { compileAction } from "../../src/policy/action.js";

export const object = (properties, more = {}) => ({ type: "object", properties, ...more });

const parameters = object({
  amount: { type: "integer" },
  rate: { type: "number" },
  reason: { type: ["string", "null"] },
  tags: { type: "array", items: { type: "string" } },
  lines: { type: "array", items: object({ sku: { type: "string" }, quantity: { type: "integer" } }) },
  address: object({ country: { type: "string" } }),
  fees: { type: "object", additionalProperties: { type: "integer" } },
  constructor: { type: "string" },
  extra: {},
});

export function actionWith({ rules = [], limits = [], name = "refund", ...overrides }) {
  return compileAction("shop:refund", {
    description: "",
    connector: "shop",
    policy: { name, version: "1", rules, limits },
    parameters,
    signals: { total: { schema: { type: "integer" }, source: "orders" }, verified: { schema: { type: "boolean" } } },
    duplicates: "off",
    ...overrides,
  });
}

export function input(parameters = {}, more = {}) {
  return { target: "ORD-1", parameters, signals: {}, caller: { id: "agent" }, now: Date.UTC(2030, 0, 1), ...more };
}

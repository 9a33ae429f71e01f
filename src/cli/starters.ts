/** The files that `init` writes. */
import type { ConnectorSettings } from "../connectors/settings.js";

export type ConnectorType = ConnectorSettings["type"];

interface Starter {
  action: string;
  /** What to set before serving. */
  variables: string;
  /** The one entry under `connectors`, whose name is the action's first half. */
  connector: string;
  description: string;
  /** Absent where the connector brings its own. */
  schemas?: string;
  /** For the policy's tests. */
  target: string;
  otherParameters: string;
}

const OWN_SCHEMAS = `
    # The duplicate guard needs one spelling for each target: ORD-7 and #ORD-7 would be two.
    target: { type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_-]*$" }
    parameters: # JSON Schema. A member that is not declared is refused
      type: object
      required: [amount, currency]
      properties:
        amount: { type: integer, minimum: 1, description: "In the currency's smallest unit" }
        currency: { type: string, enum: [INR] } # The policy's amounts mean something in one currency only.
        reason: { type: string }`;

const ORDER_REFUND = {
  description: "Refund part or all of an order. The target is the order id.",
  target: "ORD-1042",
};

export const STARTERS: Record<ConnectorType, Starter> = {
  http: {
    ...ORDER_REFUND,
    action: "shop:refund",
    variables: "SHOP_URL=http://127.0.0.1:9000",
    connector: `
  shop: # your own service. counterfoil/receiver gives it both endpoints
    type: http
    url: \${SHOP_URL:-http://127.0.0.1:9000}/release
    probeUrl: \${SHOP_URL:-http://127.0.0.1:9000}/probe # asked what happened when an answer is lost
    timeout: 10s`,
    schemas: OWN_SCHEMAS,
    otherParameters: ", currency: INR",
  },
  stripe: {
    action: "stripe:refund",
    variables: "STRIPE_API_KEY=…",
    connector: `
  stripe: # it takes a pi_… target and { amount }
    type: stripe
    apiKey: \${STRIPE_API_KEY} # begin with a test-mode key
    baseUrl: \${STRIPE_BASE_URL:-https://api.stripe.com}`,
    description: "Refund part or all of a payment. The target is the PaymentIntent's id.",
    target: "pi_1042",
    otherParameters: "",
  },
  paytm: {
    ...ORDER_REFUND,
    action: "paytm:refund",
    variables: "PAYTM_MID=… PAYTM_MERCHANT_KEY=…",
    connector: `
  paytm: # it takes the order id as the target, and { txnId, amount } in paise
    type: paytm
    mid: \${PAYTM_MID}
    merchantKey: \${PAYTM_MERCHANT_KEY}
    baseUrl: \${PAYTM_BASE_URL:-https://secure.paytmpayments.com} # set it to the staging address first`,
    otherParameters: ", txnId: txn-1042",
  },
  rest: {
    ...ORDER_REFUND,
    action: "billing:refund",
    variables: "BILLING_URL=… BILLING_TOKEN=…",
    connector: `
  billing: # any HTTP API. Change the paths and the answers to those in its documentation
    type: rest
    baseUrl: \${BILLING_URL}
    headers:
      Authorization: Bearer \${BILLING_TOKEN}
    request:
      method: POST
      path: /orders/{{ target }}/refunds
      headers:
        Idempotency-Key: "{{ reference }}"
      json:
        amount: "{{ parameters.amount }}"
        currency: "{{ parameters.currency }}"
        reference: "{{ reference }}" # stays on the refund, where the probe finds it
    # List only answers that prove something. Any other is UNKNOWN, and is never sent again.
    answers:
      - status: 200
        when: body.status == "succeeded" && body.amount == parameters.amount
        outcome: EXECUTED
        providerReference: body.id
      - { status: 200, when: body.status == "pending", outcome: PENDING, providerReference: body.id }
      - { status: 422, when: has(body.error), outcome: FAILED, reason: body.error }
    probe: # asks what happened when an answer is lost
      request:
        path: /orders/{{ target }}/refunds
      find: { in: body.refunds, where: item.reference == reference }
      answers:
        - status: 200
          when: item.status == "succeeded" && item.amount == parameters.amount
          outcome: EXECUTED
          providerReference: item.id
        - { status: 200, when: item.status == "pending", outcome: PENDING, providerReference: item.id }
        - { status: 200, when: item.status == "failed", outcome: FAILED, providerReference: item.id }`,
    schemas: OWN_SCHEMAS,
    otherParameters: ", currency: INR",
  },
};

const POLICY = `name: customer-refund
version: 1.0.0

# The first rule that matches decides, and no match denies. Amounts are in the currency's smallest unit.
rules:
  - id: too-large
    when: parameters.amount > 5000000
    outcome: deny
    reason: Finance handles refunds of this size.
  - id: routine
    when: parameters.amount <= 100000
    outcome: allow
  - id: needs-manager # counterfoil callers add store-manager --human --role manager
    outcome: require-approval
    reason: A manager approves refunds of this size.
    approvers: { role: manager, count: 1 }
    expires: 24h

# What the rules let through must also fit every limit.
limits:
  - { id: daily, per: caller.id, sum: parameters.amount, max: 20000000, window: 24h }
`;

export function starterFiles(type: ConnectorType): Record<string, string> {
  const starter = STARTERS[type];
  return {
    "counterfoil.yaml": configuration(starter),
    "policies/customer-refund.yaml": POLICY,
    "policies/customer-refund.test.yaml": policyTests(starter),
  };
}

function configuration({ action, connector, description, schemas = "" }: Starter): string {
  return `# Paths are relative to this file. A value can read an environment variable, as the connector's do.
origin: refunds.example.com # names this deployment in its evidence. Choose it now: it never changes
listen: 127.0.0.1:7800
database: data/counterfoil.db # or a postgres:// URL, for several nodes
signer: { type: local, dir: data/keys } # or aws-kms, or vault
stateDir: state # keep it out of the database's backups: it is how a restored one is noticed

connectors:${connector}

actions:
  ${action}:
    description: ${description} # agents read this
    connector: ${action.split(":")[0]}
    policy: policies/customer-refund.yaml${schemas}
    duplicates: { window: 30d } # a second refund of the same target needs a person
`;
}

function policyTests({ target, otherParameters }: Starter): string {
  const testCase = (name: string, amount: number, outcome: string, rule: string): string => `
  - name: ${name}
    target: ${target}
    parameters: { amount: ${amount}${otherParameters} }
    expect: { outcome: ${outcome}, rule: ${rule} }`;
  const cases = [
    testCase("a small refund goes through", 100_000, "allow", "routine"),
    testCase("a larger one needs a manager", 100_001, "require-approval", "needs-manager"),
    testCase("a very large one is denied", 5_000_001, "deny", "too-large"),
  ];
  return `# Run these with: counterfoil policy test\ncases:${cases.join("")}\n`;
}

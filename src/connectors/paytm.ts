/** Paytm refunds. The target is the order id. */
import type { Order } from "../gateway/ports/connector.js";
import { minorUnits } from "./amount.js";
import type { Dialect, Probe } from "./dialect.js";
import { checksumMatches, checksumOf, rawBodyOf } from "./paytm-checksum.js";
import { type Proven, pick, provesNothing, type Reading, words } from "./reading.js";
import type { SettingsOf } from "./settings.js";
import type { HttpRequest } from "./transport.js";
import { membersOf, postJson, type Reply, under } from "./wire.js";

type Body = Record<string, unknown>;
type Mapping<Status> = (body: Body) => Status | undefined;

/** The code decides, not `resultStatus`: 617, 628, 629 and 671 say TXN_FAILURE although a refund exists. */
const REFUSAL_CODES = new Set<unknown>(["330", "335", "600", "607", "619", "620", "627", "635"]);

const afterRefundCall: Mapping<Proven> = (body) => {
  const { resultCode } = membersOf(body.resultInfo);
  if (resultCode === "10") return "EXECUTED";
  if (resultCode === "601") return "PENDING";
  return REFUSAL_CODES.has(resultCode) ? "FAILED" : undefined;
};

const afterStatusCall: Mapping<Proven | "NOT_SEEN"> = (body) => {
  const { resultCode, resultStatus } = membersOf(body.resultInfo);
  if (resultCode === "631" || resultStatus === "NO_RECORD_FOUND") return "NOT_SEEN";
  if (resultCode === "10") return "EXECUTED";
  if (resultCode === "601" || resultCode === "628" || (resultCode === "501" && body.refundId)) return "PENDING";
  return resultCode === "620" || (resultCode === "602" && body.refId) ? "FAILED" : undefined;
};

/** By digits, since dividing would round a large amount. */
function rupees(paise: number): string {
  const digits = String(paise).padStart(3, "0");
  return `${digits.slice(0, -2)}.${digits.slice(-2)}`;
}

/** "7800", "7800.0" and "7800.00" are one amount. */
function withTwoDecimals(amount: unknown): unknown {
  const match = typeof amount === "object" ? null : /^(\d+)(?:\.(\d{1,2}))?$/.exec(String(amount));
  return match ? `${match[1]}.${(match[2] ?? "").padEnd(2, "0")}` : amount;
}

export function paytmDialect({ mid, merchantKey, clientId, baseUrl }: SettingsOf<"paytm">): Dialect {
  const identity = ({ transaction, reference }: Order): Body => ({
    mid,
    orderId: transaction.target,
    refId: reference,
  });

  function refundFields(order: Order): Body {
    const { txnId } = order.transaction.parameters;
    if (typeof txnId !== "string" || txnId === "") throw new Error("parameters.txnId must be text");
    return { ...identity(order), txnId, refundAmount: rupees(minorUnits(order.transaction)) };
  }

  function call(path: string, body: Body): HttpRequest {
    const text = JSON.stringify(body);
    const head = JSON.stringify({ clientId, signature: checksumOf(text, merchantKey) });
    return postJson(under(baseUrl, path), `{"head":${head},"body":${text}}`);
  }

  /** The body that the signature covers, as sent or as Paytm's own SDK would serialise it again. */
  function signedBody(reply: Reply, signature: unknown): Body | undefined {
    const raw = rawBodyOf(reply.text ?? "");
    if (raw === undefined) return undefined;
    const body = JSON.parse(raw) as Body;
    const matches = (text: string): boolean => checksumMatches(signature, text, merchantKey);
    return matches(raw) || matches(JSON.stringify(body)) ? body : undefined;
  }

  function read<Status extends string>(reply: Reply, order: Order, mapping: Mapping<Status>): Reading<Status> {
    if (reply.status !== 200 || reply.json === undefined) return provesNothing(reply);
    const envelope = membersOf(reply.json);
    const { signature } = membersOf(envelope.head);
    const body = signature ? signedBody(reply, signature) : membersOf(envelope.body);
    if (!body) return provesNothing(reply, "its signature is wrong");

    const info = membersOf(body.resultInfo);
    const reason = words(info.resultCode, info.resultMsg);
    const status = mapping(body);
    if (!status) return provesNothing(reply, reason);
    // Paytm leaves some TXN_FAILURE answers unsigned, 628 among them.
    const needsSignature = status === "EXECUTED" || (status === "PENDING" && info.resultCode !== "628");
    if (needsSignature && !signature) return provesNothing(reply, "it is unsigned");

    const echoed: Body = { ...body, refundAmount: withTwoDecimals(body.refundAmount) };
    const required = status === "EXECUTED" ? ["orderId", "refId", "refundAmount"] : [];
    for (const [name, ours] of Object.entries(refundFields(order))) {
      const given = (echoed[name] ?? "") !== "" || required.includes(name);
      if (given && echoed[name] !== ours) return provesNothing(reply, `its ${name} is not ours`);
    }
    return {
      status,
      providerReference: body.refundId,
      result: { ...pick(info, ["resultCode", "resultStatus"]), ...pick(body, ["refundAmount"]), signed: !!signature },
      reason: status === "EXECUTED" ? undefined : reason,
    };
  }

  const probe: Probe = {
    request: (subject) => call("/v2/refund/status", identity(subject)),
    read: (reply, subject) => read(reply, subject, afterStatusCall),
  };

  return {
    destination: { baseUrl, mid },
    secrets: [merchantKey],
    releaseRequest: (order) => call("/refund/apply", { ...refundFields(order), txnType: "REFUND" }),
    readRelease: (reply, order) => read(reply, order, afterRefundCall),
    probeFor: (stored) => (stored.baseUrl === baseUrl && stored.mid === mid ? probe : undefined),
    whereToLook: ({ target }, reference) =>
      `In Paytm's merchant dashboard, look among the refunds of the order ${target} for the refId ${reference}.`,
  };
}

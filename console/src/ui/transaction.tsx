/** How a transaction looks, wherever it is shown. */
import type { VNode } from "preact";
import type { TransactionSummary } from "../../../src/api/views.js";
import type { JsonObject } from "../../../src/evidence/canonical.js";
import type { Decision, ExecutionStatus } from "../../../src/evidence/documents.js";
import { money } from "../format";
import { Link } from "../router";
import { Icon, type IconName } from "./icon";
import { Badge, Card, Fact, type Tone, When } from "./layout";
import { Text, Value } from "./text";

type Asked = Pick<TransactionSummary, "action" | "target" | "parameters">;

export const STATUSES: Record<ExecutionStatus, { label: string; tone: Tone; icon: IconName }> = {
  EXECUTED: { label: "Executed", tone: "good", icon: "check" },
  PENDING: { label: "Pending", tone: "info", icon: "clock" },
  NOT_EXECUTED: { label: "Not executed", tone: "plain", icon: "barred" },
  FAILED: { label: "Failed", tone: "bad", icon: "cross" },
  UNKNOWN: { label: "Unknown", tone: "warn", icon: "question" },
};

export function Status({ of }: { of: Pick<TransactionSummary, "executionStatus" | "waitingFor"> }): VNode {
  const { label, tone, icon } = STATUSES[of.executionStatus];
  return (
    <Badge tone={tone} icon={icon}>
      {of.waitingFor === "APPROVAL" ? "Awaits approval" : label}
    </Badge>
  );
}

/** In its currency where the request names one, and otherwise as the bare number. */
export function amountOf({ amount, currency }: JsonObject = {}): string | undefined {
  return money(amount, currency) ?? (typeof amount === "number" ? String(amount) : undefined);
}

export function Subject({ of }: { of: Asked }): VNode {
  return (
    <span class="subject">
      <Text of={of.action} /> <span class="muted">on</span> <Text of={of.target} />
    </span>
  );
}

/** The amount is in large type, with the exact value from which it was read. */
function Headline({ of }: { of: Asked }): VNode {
  const { amount, currency } = of.parameters ?? {};
  return (
    <div class="headline">
      <Subject of={of} />
      {typeof amount === "number" && (
        <>
          <strong class="figure">{amountOf(of.parameters)}</strong>
          <small>
            {money(amount, currency)
              ? `Sent as ${amount}, read as minor units of ${String(currency).toUpperCase()}`
              : "Exactly as sent. Its unit is not known here."}
          </small>
        </>
      )}
    </div>
  );
}

export function Action({ of }: { of: Asked }): VNode {
  return (
    <section class="card cheque" aria-label="The action">
      <Headline of={of} />
      <dl class="facts">
        {Object.entries(of.parameters ?? {}).map(([name, value]) => (
          <Fact key={name} label={<Text of={name} mono />}>
            <Value of={value} />
          </Fact>
        ))}
      </dl>
    </section>
  );
}

export function Signals({ of: { signals, signalOrigins } }: { of: Decision }): VNode | null {
  const all = Object.entries(signals);
  return all.length > 0 ? (
    <Card title="Signals" aside={<small>Raw values, with no unit applied</small>}>
      <dl class="facts">
        {all.map(([name, value]) => {
          const origin = signalOrigins[name];
          return (
            <Fact key={name} label={<Text of={name} mono />}>
              <div class="spread">
                {Number.isSafeInteger(value) ? <code>{value?.toLocaleString()}</code> : <Value of={value} />}
                {origin?.from === "SOURCE" ? (
                  <Badge tone="good" icon="check">
                    <span>
                      Fetched from <Text of={origin.source} />, <When at={origin.fetchedAt} />
                    </span>
                  </Badge>
                ) : (
                  <Badge tone="warn">The caller's claim, unchecked</Badge>
                )}
              </div>
            </Fact>
          );
        })}
      </dl>
    </Card>
  ) : null;
}

interface RowProps {
  to: string;
  of: Asked & Pick<TransactionSummary, "businessTransactionId" | "submittedBy" | "createdAt">;
  badge: VNode;
}

/** A row of a `<ul class="rows">`. */
export function Row({ to, of, badge }: RowProps): VNode {
  return (
    <li>
      <Link to={to} class="row">
        <Subject of={of} />
        <small>
          <When at={of.createdAt} /> · <Text of={of.submittedBy} /> · {of.businessTransactionId}
        </small>
        <span class="amount">{amountOf(of.parameters)}</span>
        {badge}
        <Icon name="next" />
      </Link>
    </li>
  );
}

export function TransactionRows({ of }: { of: TransactionSummary[] }): VNode {
  return (
    <ul class="rows">
      {of.map((each) => {
        const id = each.businessTransactionId;
        return <Row key={id} to={`/transactions/${id}`} of={each} badge={<Status of={each} />} />;
      })}
    </ul>
  );
}

import type { VNode } from "preact";
import type { ConnectorHealth, Overview as View } from "../../../src/api/views.js";
import { withQuery } from "../api";
import { counted, money } from "../format";
import { Link, useRoute } from "../router";
import { type Live, useLive } from "../state";
import { Icon, type IconName } from "../ui/icon";
import { Badge, Card, Loaded, Page, type Tone, When } from "../ui/layout";
import { Text } from "../ui/text";
import { Chart } from "./chart";
import { PauseButton } from "./pause";

const PERIODS = [
  { label: "24 hours", hours: 24 },
  { label: "7 days", hours: 168, days: "7" },
  { label: "30 days", hours: 720, days: "30" },
];
const COUNTED_UP_TO = 1_000;

export function Overview({ today }: { today: Live<View> }): VNode {
  return (
    <Page title="Overview" actions={today.data && <PauseButton of={today.data} />}>
      <Loaded live={today}>
        {(view) => (
          <>
            <div class="pair tiles">
              <Tile
                to="/approvals"
                icon="approve"
                tone="info"
                count={view.awaitingApproval}
                label="Awaiting approval"
              />
              <Tile
                to="/attention"
                icon="attention"
                tone="warn"
                count={view.needsAttention}
                label="Needing attention"
              />
            </div>
            <Outcomes today={today} />
            <div class="pair">
              <Card title="Limits">
                {view.limits.length === 0 && (
                  <p class="muted">
                    No policy sets a limit. Add one under its <code>limits</code>.
                  </p>
                )}
                {view.limits.map((limit) => (
                  <Limit key={`${limit.policy} ${limit.id}`} of={limit} />
                ))}
              </Card>
              <Card title="Connectors" aside={<small>As this node sees them</small>}>
                {view.connectors.map((connector) => (
                  <Connector key={connector.name} of={connector} />
                ))}
              </Card>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Tile(props: { to: string; icon: IconName; tone: Tone; count: number; label: string }): VNode {
  const { to, icon, tone, count, label } = props;
  return (
    <Link to={to} class={`card tile ${count > 0 ? tone : "plain"}`}>
      <Icon name={icon} />
      <span>
        <strong class="figure">
          {count.toLocaleString()}
          {count >= COUNTED_UP_TO && "+"}
        </strong>
        <span class="muted">{label}</span>
      </span>
    </Link>
  );
}

function Outcomes({ today }: { today: Live<View> }): VNode {
  const { days } = useRoute().query;
  const hours = PERIODS.find((period) => period.days === days)?.hours ?? 24;
  const longer = useLive<View>(hours > 24 ? `/overview?hours=${hours}` : undefined);
  const periods = (
    <nav class="segments" aria-label="Period">
      {PERIODS.map((period) => (
        <Link key={period.label} to={withQuery("", { days: period.days })} current={period.hours === hours}>
          {period.label}
        </Link>
      ))}
    </nav>
  );
  return (
    <Card title="Outcomes" aside={periods}>
      <Loaded live={hours > 24 ? longer : today}>{(view) => <Chart of={view} hours={hours} />}</Loaded>
    </Card>
  );
}

function Limit({ of: { id, policy, sum, per, window, usage } }: { of: View["limits"][number] }): VNode {
  const terms = [
    sum ? `The sum of ${sum}` : "The number of transactions",
    per && `for each ${per}`,
    window ? `in any ${window}` : "for all time",
  ];
  return (
    <div class="stack tight entry">
      <div>
        <h3>
          <Text of={id} /> <small>in {policy}</small>
        </h3>
        <small>
          <Text of={terms.filter(Boolean).join(" ")} />
        </small>
      </div>
      {usage.length === 0 && <small>Nothing has drawn on it lately.</small>}
      {usage.map(({ per: owner, used, max, currency }) => {
        // Any other sum may count anything.
        const shown = (value: number): string =>
          (sum?.trim() === "parameters.amount" && money(value, currency)) || value.toLocaleString();
        const tone = used >= max ? "bad" : used >= max * 0.8 ? "warn" : "good";
        return (
          <label class="usage" key={owner}>
            <span class="spread">
              <Text of={per ? owner : "Everyone"} />
              <small title={`${used} of ${max}`}>
                {shown(used)} of {shown(max)}
              </small>
            </span>
            <progress class={tone} value={used} max={max} />
          </label>
        );
      })}
    </div>
  );
}

function Connector({ of: { name, type, available, unknownsInARow, lastAnswerAt } }: { of: ConnectorHealth }): VNode {
  let badge = <Badge tone="plain">Idle</Badge>;
  if (lastAnswerAt) badge = <Badge tone="good">Answering</Badge>;
  if (unknownsInARow > 0) badge = <Badge tone="warn">{counted(unknownsInARow, "unknown")} in a row</Badge>;
  if (!available) badge = <Badge tone="bad">Down, so releases are refused</Badge>;
  return (
    <div class="spread entry">
      <div>
        <h3>
          <Text of={name} />
        </h3>
        <small>
          {type} ·{" "}
          {lastAnswerAt ? (
            <>
              last answered <When at={lastAnswerAt} />
            </>
          ) : (
            "no answer since this node started"
          )}
        </small>
      </div>
      {badge}
    </div>
  );
}

import type { VNode } from "preact";
import type { Timeline } from "../../../src/api/views.js";
import type { IntentState } from "../../../src/evidence/documents.js";
import { exactTime } from "../format";
import { Link } from "../router";
import { useLive } from "../state";
import { Card, Fact, Loaded, Notice, Page } from "../ui/layout";
import { Text } from "../ui/text";
import { Action, Signals, STATUSES, Status } from "../ui/transaction";
import { CONCERNS, Leads } from "./attention";
import { Evidence } from "./evidence";
import { Repairs } from "./repairs";

const PROGRESS: Record<IntentState, string> = {
  PREPARED: "Cleared to send, with no answer so far",
  RELEASED: "Answered, and its record waits to be signed",
  FINALIZED: "Answered and recorded",
  ERRORED: "It may have arrived, and no answer says what happened",
  RESOLVED: "Settled by a person",
  NOT_RELEASED: "It never took effect at the provider",
};

export function Transaction({ id }: { id: string }): VNode {
  const live = useLive<Timeline>(`/transactions/${id}/timeline`);
  return (
    <Page
      title="Transaction"
      back={{ to: "/transactions", label: "Transactions" }}
      actions={live.data && <Status of={live.data} />}
    >
      <Loaded live={live}>{(timeline) => <Details of={timeline} />}</Loaded>
    </Page>
  );
}

function Details({ of }: { of: Timeline }): VNode {
  const { businessTransactionId: id, decision } = of;
  const concern = of.attention && CONCERNS[of.attention];
  const review = (
    <Link to={`/approvals/${id}`} class="button small">
      Review it
    </Link>
  );
  return (
    <div class="columns">
      <div class="stack">
        {of.waitingFor === "APPROVAL" && (
          <Notice tone="info" icon="clock" title="It waits for approval." action={review} />
        )}
        {of.erased && <Notice tone="plain" icon="barred" title="Its personal data was erased." />}
        {concern && (
          <Notice tone={concern.tone} title={`${concern.label}.`}>
            {concern.meaning}
          </Notice>
        )}
        <Action of={of} />
        <Card title="Outcome">
          <dl class="facts">
            <Fact label="Status">
              {STATUSES[of.executionStatus].label} since {exactTime(of.since)}
            </Fact>
            <Fact label="Why">{of.reason && <Text of={of.reason} />}</Fact>
            <Leads of={of} />
            <Fact label="Connector">{of.connector && <Text of={of.connector} />}</Fact>
            <Fact label="Idempotency key">{of.reference && <code>{of.reference}</code>}</Fact>
            <Fact label="Progress">{of.state && PROGRESS[of.state]}</Fact>
          </dl>
          <Repairs of={of} />
        </Card>
        <Card title="Request">
          <dl class="facts">
            <Fact label="Id">
              <code>{id}</code>
            </Fact>
            <Fact label="Asked by">
              <Text of={of.submittedBy} />, {exactTime(of.createdAt)}
            </Fact>
            <Fact label="Tenant">{of.tenant && <Text of={of.tenant} />}</Fact>
            <Fact label="Rule">
              {decision && (
                <Text of={`${decision.rule ?? "None matched"}, in ${decision.policyName} ${decision.policyVersion}`} />
              )}
            </Fact>
            <Fact label="Repeats">
              {decision?.repeatOf && <Link to={`/transactions/${decision.repeatOf}`}>{decision.repeatOf}</Link>}
            </Fact>
          </dl>
        </Card>
        {decision && <Signals of={decision} />}
      </div>
      <Evidence of={of} />
    </div>
  );
}

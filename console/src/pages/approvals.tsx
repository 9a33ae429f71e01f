import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { ApprovalPage, ApprovalView, TransactionAnswer } from "../../../src/api/views.js";
import { withQuery } from "../api";
import { counted, exactTime } from "../format";
import { Link, navigate, useRoute } from "../router";
import { decideRequest, useSignedIn } from "../session";
import { useLive, useTask } from "../state";
import { Icon } from "../ui/icon";
import { Badge, Card, Empty, Fact, Failure, Loaded, Notice, Page, Pager, When } from "../ui/layout";
import { ask, tell } from "../ui/overlays";
import { Text } from "../ui/text";
import { Action, amountOf, Row, Signals, Status, Subject, TransactionRows } from "../ui/transaction";

export function Approvals(): VNode {
  const live = useLive<ApprovalPage>(withQuery("/approvals", { cursor: useRoute().query.cursor }));
  return (
    <Page title="Approvals" lead="Requests that go nowhere until a person signs. Oldest first.">
      <Loaded live={live}>
        {({ approvals, nextCursor }) => (
          <>
            {approvals.length === 0 ? (
              <Empty icon="approve" title="Nothing waits for approval">
                When a policy asks for a person's signature, the request appears here by itself.
              </Empty>
            ) : (
              <ul class="rows">
                {approvals.map((view) => (
                  <WaitingRow key={view.businessTransactionId} view={view} />
                ))}
              </ul>
            )}
            <Pager nextCursor={nextCursor} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function WaitingRow({ view: { request, cannotSign, stale } }: { view: ApprovalView }): VNode {
  const { transaction, decision, createdAt } = request;
  let badge = <Badge tone="info">Yours to decide</Badge>;
  if (decision.repeatOf) badge = <Badge tone="warn">Repeat request</Badge>;
  if (cannotSign) badge = <Badge tone="plain">Waits for others</Badge>;
  if (stale) badge = <Badge tone="warn">Policy changed</Badge>;
  const summary = { ...transaction, submittedBy: decision.caller.id, createdAt };
  return <Row to={`/approvals/${transaction.businessTransactionId}`} of={summary} badge={badge} />;
}

export function Approval({ id }: { id: string }): VNode {
  const live = useLive<ApprovalView>(`/approvals/${id}`);
  const isOver = live.error?.code === "WRONG_STATE";
  useEffect(() => {
    if (isOver) navigate(`/transactions/${id}`, "replaceState");
  }, [isOver, id]);
  return (
    <Page title="Review a request" back={{ to: "/approvals", label: "Approvals" }}>
      <Loaded live={isOver ? { data: live.data } : live}>{(view) => <Request view={view} />}</Loaded>
    </Page>
  );
}

function Request({ view }: { view: ApprovalView }): VNode {
  const { transaction, decision, createdAt } = view.request;
  const { earlier = [], rule, description } = view;
  const repeated = earlier.find(({ businessTransactionId }) => businessTransactionId === decision.repeatOf);
  return (
    <div class="columns">
      <div class="stack">
        {view.stale && (
          <Notice tone="warn" title="Its policy has changed, so it can no longer be approved.">
            The caller can withdraw it, or let it expire, and ask again. A rejection would refuse that new request too.
          </Notice>
        )}
        {decision.repeatOf ? (
          <Notice tone="warn" title="This repeats an earlier request on purpose.">
            It names <Link to={`/transactions/${decision.repeatOf}`}>{decision.repeatOf}</Link>
            {repeated && (
              <>
                : {amountOf(repeated.parameters)} <Status of={repeated} />
              </>
            )}
            . Approve only if it should happen again.
          </Notice>
        ) : (
          earlier.length > 0 && (
            <Notice tone="info" icon="clock" title={`This target has ${counted(earlier.length, "other transaction")}.`}>
              See below before you decide.
            </Notice>
          )
        )}
        <Action of={transaction} />
        <Signals of={decision} />
        <Card title="Why it needs a person">
          <dl class="facts">
            <Fact label="Reason">{rule?.reason && <Text of={rule.reason} />}</Fact>
            <Fact label="Rule">
              <Text of={`${decision.rule}, in ${decision.policyName} ${decision.policyVersion}`} />
            </Fact>
            <Fact label="Applies when">{rule?.when && <Text of={rule.when} mono />}</Fact>
            <Fact label="The action">{description && <Text of={description} />}</Fact>
          </dl>
        </Card>
        <Card title="Others on this target">
          {earlier.length > 0 ? <TransactionRows of={earlier} /> : <p class="muted">None that you can see.</p>}
        </Card>
      </div>
      <div class="side">
        <Card title="Your decision" aside={<span class="amount">{amountOf(transaction.parameters)}</span>}>
          <dl class="facts narrow">
            <Fact label="Asked by">
              <Text of={decision.caller.id} />, <When at={createdAt} />
            </Fact>
            <Fact label="Needs">
              <Text of={`${counted(view.request.approvers.count, "signature")}, role ${view.request.approvers.role}`} />
            </Fact>
            <Fact label="Signed by">{view.approvedBy.length > 0 && <Text of={view.approvedBy.join(", ")} />}</Fact>
            <Fact label="Expires">{exactTime(view.request.expiresAt)}</Fact>
            <Fact label="Id">
              <code>{transaction.businessTransactionId}</code>
            </Fact>
          </dl>
          <Verdicts view={view} />
        </Card>
      </div>
    </div>
  );
}

function Verdicts({ view }: { view: ApprovalView }): VNode {
  const me = useSignedIn();
  const task = useTask();
  const { approvers, transaction } = view.request;
  const cannotApprove = view.stale ? "Its policy has changed, so it will not be sent." : view.cannotSign;
  const missing = approvers.count - view.approvedBy.length;

  const approve = async (): Promise<void> => tell(outcomeOf(await decideRequest(me, view, { verdict: "APPROVE" })));
  const reject = (): void =>
    ask({
      title: "Reject this request",
      about: (
        <>
          <Subject of={transaction} /> will not be sent. The caller is told your reason.
        </>
      ),
      note: { label: "Reason", required: true },
      confirm: "Reject with passkey",
      danger: true,
      act: ({ note }) =>
        decideRequest(me, view, { verdict: "REJECT", reason: note }).then(() => "Rejected. Nothing was sent."),
    });

  return (
    <div class="stack tight">
      {missing <= 0 && !view.stale && (
        <Notice tone="info" icon="clock" title="Approved, and held up.">
          It goes out once a pause, an outage or an earlier transaction on its target is over.
        </Notice>
      )}
      {cannotApprove ? (
        <p class="notice plain">
          <Text of={cannotApprove} />
        </p>
      ) : (
        <button type="button" class="button primary large" aria-disabled={task.busy} onClick={() => task.run(approve)}>
          <Icon name="key" />
          Approve with passkey
        </button>
      )}
      {(!view.cannotSign || view.approvedBy.includes(me.person.name)) && (
        <button type="button" class="button large" onClick={reject}>
          Reject…
        </button>
      )}
      <Failure of={task} />
      {!cannotApprove && (
        <small>
          You sign exactly the action and signals on this page.{" "}
          {missing === 1 && "Yours is the last signature needed to send it."}
        </small>
      )}
    </div>
  );
}

function outcomeOf({ executionStatus, waitingFor, error = "" }: TransactionAnswer): string {
  if (waitingFor === "APPROVAL") return "You approved it. It has not been sent yet.";
  return {
    EXECUTED: "Approved and executed.",
    PENDING: "Approved and sent. The target has not finished with it yet.",
    UNKNOWN: "Approved and sent, but no answer came. It may have gone through.",
    FAILED: `Approved and sent, but the target said no. ${error}`,
    NOT_EXECUTED: `You approved it, but it was not executed. ${error}`,
  }[executionStatus].trim();
}

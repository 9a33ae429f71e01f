import { diffJson } from "diff";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { ChangeAnswer, ChangeView } from "../../../src/api/views.js";
import { isAuthor } from "../../../src/evidence/entitlement.js";
import { counted } from "../format";
import { decideChange, useSignedIn } from "../session";
import type { Live } from "../state";
import { Badge, Empty, Loaded, Page, When } from "../ui/layout";
import { ask } from "../ui/overlays";
import { Block, Text } from "../ui/text";

const CONTEXT_LINES = 4;
const CALLER_CHANGES = {
  ADDED: "Add",
  ROTATED: "A new API key for",
  ENROLLED: "A new signing key for",
  REVOKED: "Revoke",
};
const OUTCOMES: Record<ChangeAnswer["outcome"], string> = {
  APPLIED: "Approved. The change is in force.",
  UNCHANGED: "Approved. It was already in force.",
  WAITING: "You approved it. It waits for more signatures.",
  REJECTED: "Rejected. Nothing was changed.",
  SUPERSEDED: "A newer change replaced this one.",
};

export type WaitingChanges = { changes: ChangeView[] };

export function Changes({ live }: { live: Live<WaitingChanges> }): VNode {
  return (
    <Page title="Changes" lead="Changes to the rules and to the admins that wait for admins' signatures.">
      <Loaded live={live}>
        {({ changes }) => (
          <>
            {changes.length === 0 && (
              <Empty icon="changes" title="No change is waiting">
                With <code>changes.approvals</code> set, a new policy or a new admin appears here before it takes
                effect.
              </Empty>
            )}
            {changes.map((change) => (
              <Change key={change.proposalHash} of={change} />
            ))}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Change({ of }: { of: ChangeView }): VNode {
  const me = useSignedIn();
  const { proposed, author, createdAt } = of.proposal;
  const title =
    proposed.kind === "revision"
      ? "New actions and policies"
      : `${CALLER_CHANGES[proposed.change]} ${proposed.caller.name}`;
  const mayApprove = !of.approvedBy.includes(me.person.name) && !isAuthor(me.person.name, author);
  const decide = (verb: "Approve" | "Reject"): void =>
    ask({
      title: `${verb} this change`,
      about: <Text of={`${title}, proposed by ${author.name}.`} />,
      note: verb === "Reject" ? { label: "Reason", required: true } : undefined,
      confirm: `${verb} with passkey`,
      danger: verb === "Reject",
      async act({ note }) {
        const { outcome } = await decideChange(me, of, {
          verdict: verb === "Reject" ? "REJECT" : "APPROVE",
          reason: note,
        });
        return OUTCOMES[outcome];
      },
    });
  return (
    <article class="card">
      <header class="spread">
        <h2>
          <Text of={title} />
        </h2>
        <Badge tone="info">
          {of.approvedBy.length} of {counted(of.approvalsNeeded, "signature")}
        </Badge>
      </header>
      <p class="muted">
        Proposed <When at={createdAt} /> by <Text of={author.name} />
        {author.verified ? "." : ", a name that the gateway could not verify."}{" "}
        {of.approvedBy.length > 0 && <Text of={`Approved by ${of.approvedBy.join(", ")}.`} />}
      </p>
      <Difference of={of} />
      <div class="buttons">
        {mayApprove && (
          <button type="button" class="button primary" onClick={() => decide("Approve")}>
            Approve…
          </button>
        )}
        <button type="button" class="button" onClick={() => decide("Reject")}>
          Reject…
        </button>
      </div>
    </article>
  );
}

function Difference({ of: { proposal, current, proposalHash } }: { of: ChangeView }): VNode {
  const parts = useMemo(() => {
    const { proposed } = proposal;
    if (proposed.kind === "revision") return diffJson(current ?? "", proposed.definition);
    return diffJson(current ?? "", proposed.change === "REVOKED" ? "" : proposed.caller);
  }, [proposalHash]);
  return (
    <div class="difference">
      {parts.map(({ added, removed, value }) => {
        const lines = value.trimEnd().split("\n");
        const marked = (sign: string, some = lines): VNode => (
          <Block of={some.map((line) => `${sign} ${line}`).join("\n")} />
        );
        if (added) return <ins class="good">{marked("+")}</ins>;
        if (removed) return <del class="bad">{marked("−")}</del>;
        if (lines.length <= CONTEXT_LINES * 3) return marked(" ");
        const folded = lines.slice(CONTEXT_LINES, -CONTEXT_LINES);
        return (
          <>
            {marked(" ", lines.slice(0, CONTEXT_LINES))}
            <details>
              <summary>{counted(folded.length, "unchanged line")}</summary>
              {marked(" ", folded)}
            </details>
            {marked(" ", lines.slice(-CONTEXT_LINES))}
          </>
        );
      })}
    </div>
  );
}

import type { VNode } from "preact";
import type { AttentionPage, TransactionDetail } from "../../../src/api/views.js";
import { withQuery } from "../api";
import { Link, useRoute } from "../router";
import { useLive } from "../state";
import { Badge, Empty, Fact, Loaded, Page, Pager, type Tone, When } from "../ui/layout";
import { Text } from "../ui/text";
import { amountOf, Status, Subject } from "../ui/transaction";
import { probeInWords, Repairs } from "./repairs";

export const CONCERNS: Record<
  NonNullable<TransactionDetail["attention"]>,
  { label: string; tone: Tone; meaning: string }
> = {
  UNKNOWN: {
    label: "Outcome unknown",
    tone: "warn",
    meaning: "No answer proves what happened, so it may have gone through. It will not be sent again.",
  },
  OVERDUE: {
    label: "Overdue",
    tone: "warn",
    meaning: "The provider accepted it, and has held it for longer than expected.",
  },
  CONTRADICTED: {
    label: "Contradicted",
    tone: "bad",
    meaning: "A later finding overturned its status, so someone may have acted on the old one.",
  },
  RECORD_MISSING: {
    label: "Record missing",
    tone: "info",
    meaning: "The provider's answer is saved. Its record is signed as soon as the signer is back.",
  },
};

export function Attention(): VNode {
  const live = useLive<AttentionPage>(withQuery("/attention", { cursor: useRoute().query.cursor }));
  return (
    <Page title="Needs attention" lead="Outcomes that the gateway has not settled by itself. Oldest first.">
      <Loaded live={live}>
        {({ transactions, nextCursor }) => (
          <>
            {transactions.length === 0 && (
              <Empty icon="check" title="Nothing needs attention">
                An outcome that is unknown, overdue or contradicted appears here, with what to look for.
              </Empty>
            )}
            {transactions.map((each) => (
              <Case key={each.businessTransactionId} of={each} />
            ))}
            <Pager nextCursor={nextCursor} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Case({ of }: { of: TransactionDetail }): VNode | null {
  if (!of.attention) return null;
  const { label, tone, meaning } = CONCERNS[of.attention];
  return (
    <article class="card">
      <header class="spread">
        <h2>
          <Link to={`/transactions/${of.businessTransactionId}`} class="quiet">
            <Subject of={of} />
          </Link>
        </h2>
        <span class="amount">{amountOf(of.parameters)}</span>
      </header>
      <p class="muted">
        <Badge tone={tone}>{label}</Badge> {meaning}
      </p>
      <dl class="facts">
        <Fact label="Status now">{of.attention !== "UNKNOWN" && <Status of={of} />}</Fact>
        <Fact label="What happened">
          {of.reason && <Text of={of.reason} />}{" "}
          <small>
            Changed <When at={of.since} />.
          </small>
        </Fact>
        <Leads of={of} />
      </dl>
      <Repairs of={of} />
    </article>
  );
}

/** Facts that help a person find it at the provider. */
export function Leads({ of }: { of: TransactionDetail }): VNode {
  const { whereToLook, providerReference, lastProbe, nextProbeAt } = of;
  return (
    <>
      <Fact label="What to look for">{of.attention && whereToLook && <Text of={whereToLook} />}</Fact>
      <Fact label="Provider's reference">{providerReference && <Text of={providerReference} mono />}</Fact>
      <Fact label="Last probe">
        {lastProbe && (
          <>
            <Text of={probeInWords(lastProbe)} />{" "}
            <small>
              Asked <When at={lastProbe.at} />
              {nextProbeAt && Date.parse(nextProbeAt) > Date.now() + 2_000 && (
                <>
                  , and again <When at={nextProbeAt} />
                </>
              )}
              .
            </small>
          </>
        )}
      </Fact>
    </>
  );
}

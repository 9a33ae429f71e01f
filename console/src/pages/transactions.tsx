import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { TransactionPage } from "../../../src/api/views.js";
import { withQuery } from "../api";
import { Link, navigate, useRoute } from "../router";
import { useLive } from "../state";
import { Empty, Loaded, Page, Pager } from "../ui/layout";
import { STATUSES, TransactionRows } from "../ui/transaction";

export function Transactions({ actions }: { actions: string[] }): VNode {
  const { search, status, action, caller, from, to, cursor } = useRoute().query;
  const filters = { search, status, action, caller };
  const isFiltered = [...Object.values(filters), from, to].some(Boolean);
  const period = { from: startOfDay(from), before: startOfDay(to, 1) };
  const live = useLive<TransactionPage>(withQuery("/transactions", { ...filters, ...period, cursor }));
  return (
    <Page title="Transactions" lead="Everything that was asked for, and what became of it. Newest first.">
      <Filters actions={actions} isFiltered={isFiltered} />
      <Loaded live={live}>
        {({ transactions, nextCursor }) => (
          <>
            {transactions.length > 0 ? (
              <TransactionRows of={transactions} />
            ) : isFiltered ? (
              <Empty icon="search" title="Nothing matches">
                A search needs the whole transaction id or the whole target.
              </Empty>
            ) : (
              <Empty icon="list" title="No transactions yet">
                As soon as an agent asks for an action, it appears here, whether it is allowed or refused.
              </Empty>
            )}
            <Pager nextCursor={nextCursor} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

/** The address holds the filters. The fields follow it only when it changes, so no update disturbs typing. */
function Filters({ actions, isFiltered }: { actions: string[]; isFiltered: boolean }): VNode {
  const { query } = useRoute();
  // On a narrow screen only.
  const [unfolded, setUnfolded] = useState(isFiltered);
  const form = useRef<HTMLFormElement>(null);
  const address = withQuery("/transactions", { ...query, cursor: undefined });
  useLayoutEffect(() => {
    for (const field of form.current?.querySelectorAll<HTMLInputElement>("[name]") ?? []) {
      const value = query[field.name] ?? "";
      if (field.value !== value) field.value = value;
    }
  }, [address]);

  const apply = (event: Event): void => {
    event.preventDefault();
    const fields = [...new FormData(form.current as HTMLFormElement)];
    const wanted = withQuery(
      "/transactions",
      Object.fromEntries(fields.map(([name, value]) => [name, String(value).trim()])),
    );
    if (wanted !== address) navigate(wanted);
  };
  const actionNames = new Set(query.action ? [...actions, query.action] : actions);
  return (
    <search>
      <form ref={form} class={unfolded ? "filters" : "filters folded"} onSubmit={apply} onChange={apply}>
        <label class="field lookup">
          Search
          <input type="search" name="search" placeholder="Transaction id or target" spellcheck={false} />
        </label>
        <button type="button" class="button unfold" aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>
          Filters
        </button>
        <label class="field">
          Status
          <select name="status">
            <option value="">Any</option>
            {Object.entries(STATUSES).map(([value, { label }]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
        </label>
        <label class="field">
          Action
          <select name="action">
            <option value="">Any</option>
            {[...actionNames].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
        <label class="field wide">
          Caller
          <input name="caller" placeholder="Any" spellcheck={false} autocapitalize="off" />
        </label>
        <label class="field">
          From
          <input type="date" name="from" />
        </label>
        <label class="field">
          To
          <input type="date" name="to" />
        </label>
        <button type="submit" hidden />
      </form>
      {isFiltered && (
        <Link to="/transactions" class="clear">
          Clear the filters
        </Link>
      )}
    </search>
  );
}

/** In the reader's time zone. */
function startOfDay(date: string | undefined, daysLater = 0): string | undefined {
  const start = new Date(`${date}T00:00`);
  start.setDate(start.getDate() + daysLater);
  return start.toJSON() ?? undefined;
}

/** The parts from which every page is built. */
import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { withQuery } from "../api";
import { exactTime, relativeTime } from "../format";
import { Link, useRoute } from "../router";
import type { Live, Task } from "../state";
import { Icon, type IconName } from "./icon";
import { Text } from "./text";

export type Tone = "good" | "bad" | "warn" | "info" | "plain";

interface Titled {
  title: string;
  children?: ComponentChildren;
}

interface PageProps extends Titled {
  lead?: string;
  back?: { to: string; label: string };
  actions?: ComponentChildren;
}

export function Page({ title, lead, back, actions, children }: PageProps): VNode {
  useEffect(() => {
    document.title = `${title} · Counterfoil`;
  }, [title]);
  return (
    <>
      <header class="page-head">
        <div>
          {back && (
            <Link to={back.to} class="back">
              <Icon name="back" />
              {back.label}
            </Link>
          )}
          <h1>{title}</h1>
          {lead && <p class="muted">{lead}</p>}
        </div>
        {actions && <div class="buttons">{actions}</div>}
      </header>
      {children}
    </>
  );
}

export function Card({ title, aside, children }: Titled & { aside?: ComponentChildren }): VNode {
  return (
    <section class="card">
      <header class="spread">
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Empty({ icon, title, children }: Titled & { icon: IconName }): VNode {
  return (
    <div class="card empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      <p class="muted">{children}</p>
    </div>
  );
}

interface NoticeProps extends Titled {
  tone: Tone;
  icon?: IconName;
  action?: ComponentChildren;
}

export function Notice({ tone, icon = "attention", title, action, children }: NoticeProps): VNode {
  return (
    <div class={`notice ${tone}`}>
      <Icon name={icon} />
      <p>
        <strong>{title}</strong> {children}
      </p>
      {action}
    </div>
  );
}

export function Failure({ of }: { of: Task }): VNode | null {
  return of.failure ? (
    <p class="notice bad" role="alert">
      <Text of={of.failure} />
    </p>
  ) : null;
}

/** What was read stays on the page when a later read fails. The shell says when the gateway is out of reach. */
export function Loaded<Data>({ live, children }: { live: Live<Data>; children: (data: Data) => VNode }): VNode {
  if (live.data) return children(live.data);
  if (!live.error) return <div class="card loading" role="status" aria-label="Loading" />;
  const { code, message } = live.error;
  return code === "TRANSACTION_NOT_FOUND" ? (
    <Empty icon="search" title="No such transaction">
      Check the address. You see only the transactions of your own tenant.
    </Empty>
  ) : (
    <Empty icon="attention" title="This could not be loaded">
      <Text of={message} /> The page keeps trying.
    </Empty>
  );
}

/** A row of a `<dl class="facts">`. It is left out when it has nothing to say. */
export function Fact({ label, children }: { label: ComponentChildren; children: ComponentChildren }): VNode | null {
  return children ? (
    <div>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </div>
  ) : null;
}

export function Badge({ tone, icon, children }: { tone: Tone; icon?: IconName; children: ComponentChildren }): VNode {
  return (
    <span class={`badge ${tone}`}>
      {icon && <Icon name={icon} />}
      {children}
    </span>
  );
}

export function When({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={exactTime(at)}>
      {relativeTime(at)}
    </time>
  );
}

export function Pager({ nextCursor }: { nextCursor?: string }): VNode | null {
  const { section, query } = useRoute();
  const at = (cursor?: string): string => withQuery(`/${section}`, { ...query, cursor });
  return query.cursor || nextCursor ? (
    <nav class="buttons pager" aria-label="Pages">
      {query.cursor && (
        <Link to={at()} class="button">
          First page
        </Link>
      )}
      {nextCursor && (
        <Link to={at(nextCursor)} class="button">
          Next page
          <Icon name="next" />
        </Link>
      )}
    </nav>
  ) : null;
}

/** The frame around every page: navigation, counts, banners and who is signed in. */
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Overview as OverviewView } from "../../src/api/views.js";
import { isAdmin } from "../../src/evidence/entitlement.js";
import mark from "./mark.svg";
import { Approval, Approvals } from "./pages/approvals";
import { Attention } from "./pages/attention";
import { Changes, type WaitingChanges } from "./pages/changes";
import { Overview } from "./pages/overview";
import { PauseBanners } from "./pages/pause";
import { Transaction } from "./pages/transaction";
import { Transactions } from "./pages/transactions";
import { Link, useRoute } from "./router";
import { signOut, useSignedIn } from "./session";
import { useLive } from "./state";
import { switchTheme } from "./theme";
import { Icon, type IconName } from "./ui/icon";
import { Empty, Notice, Page } from "./ui/layout";
import { Overlays, tell } from "./ui/overlays";
import { Text } from "./ui/text";

export function Shell(): VNode {
  const { origin, person } = useSignedIn();
  const { section, id, query } = useRoute();
  const signsChanges = isAdmin({ ...person, human: true });
  const overview = useLive<OverviewView>("/overview");
  const changes = useLive<WaitingChanges>(signsChanges ? "/changes" : undefined);

  // A new page starts at its top, for the eye and for the keyboard.
  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [section, id, query.cursor]);

  const page = (): VNode => {
    if (section === "") return <Overview today={overview} />;
    if (section === "approvals") return id ? <Approval key={id} id={id} /> : <Approvals />;
    if (section === "attention") return <Attention />;
    if (section === "changes" && signsChanges) return <Changes live={changes} />;
    if (section !== "transactions") return <NoSuchPage />;
    return id ? <Transaction key={id} id={id} /> : <Transactions actions={overview.data?.actions ?? []} />;
  };
  const tab = (name: string, icon: IconName, label: string, count = 0): VNode => (
    <Link to={name && `/${name}`} current={section === name}>
      <Icon name={icon} />
      {label} {count > 0 && <span class="count">{count > 99 ? "99+" : count}</span>}
    </Link>
  );
  return (
    <div class="shell">
      <header class="rail">
        <div class="brand">
          <img src={mark} alt="" width={32} height={32} />
          <p>
            <strong>Counterfoil</strong>
            <small>{origin}</small>
          </p>
        </div>
        <nav class="tabs" aria-label="Sections">
          {tab("", "overview", "Overview")}
          {tab("approvals", "approve", "Approvals", overview.data?.awaitingApproval)}
          {tab("attention", "attention", "Attention", overview.data?.needsAttention)}
          {tab("transactions", "list", "Transactions")}
          {signsChanges && tab("changes", "changes", "Changes", changes.data?.changes.length)}
        </nav>
        <Account />
      </header>
      <main ref={main} class="stack" tabIndex={-1}>
        {overview.error && overview.data && (
          <div role="alert">
            <Notice tone="bad" title="What you see may be out of date.">
              <Text of={overview.error.message} /> The page keeps trying.
            </Notice>
          </div>
        )}
        {overview.data && <PauseBanners of={overview.data} />}
        {page()}
      </main>
      <Overlays onActed={() => main.current?.focus({ preventScroll: true })} />
    </div>
  );
}

function Account(): VNode {
  const { name, roles, tenant } = useSignedIn().person;
  const leave = (): Promise<void> => signOut().catch((error: Error) => tell(error.message));
  return (
    <div class="account">
      <p>
        <Text of={name} />
        <small>
          <Text of={[...roles, ...(tenant ? [`tenant ${tenant}`] : [])].join(", ")} />
        </small>
      </p>
      <button type="button" class="button square" aria-label="Switch theme" title="Switch theme" onClick={switchTheme}>
        <Icon name="theme" />
      </button>
      <button type="button" class="button square" aria-label="Sign out" title="Sign out" onClick={leave}>
        <Icon name="leave" />
      </button>
    </div>
  );
}

function NoSuchPage(): VNode {
  return (
    <Page title="Not found">
      <Empty icon="search" title="There is no page here for you">
        Check the address, or go to the <Link to="">overview</Link>.
      </Empty>
    </Page>
  );
}

/** What someone sees before they are in. */
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { InvitationView, SessionView } from "../../../src/server/console/views.js";
import { type ApiError, post } from "../api";
import mark from "../mark.svg";
import { address, Link, navigate } from "../router";
import { enrol, loadSession, signIn } from "../session";
import { type Live, type Task, useTask } from "../state";
import { Icon } from "../ui/icon";
import { Failure } from "../ui/layout";
import { Text } from "../ui/text";

function Entrance({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <main class="entrance">
      <div class="card stack">
        <img src={mark} alt="Counterfoil" width={44} height={44} />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}

function PasskeyButton({ task, label, work }: { task: Task; label: string; work: () => Promise<void> }): VNode {
  return (
    <>
      <button type="button" class="button primary large" aria-disabled={task.busy} onClick={() => task.run(work)}>
        <Icon name="key" />
        {label}
      </button>
      <Failure of={task} />
    </>
  );
}

function HowToGetALink({ lead }: { lead: string }): VNode {
  return (
    <small class="footnote">
      {lead} Whoever runs this gateway can make you a link with <code>counterfoil callers enrol NAME</code>
    </small>
  );
}

export function SignIn({ view }: { view: SessionView }): VNode {
  return (
    <Entrance title="Sign in to Counterfoil">
      <p class="muted">Approve and look after what agents do at {view.origin}.</p>
      <PasskeyButton task={useTask()} label="Sign in with a passkey" work={() => signIn(view)} />
      <HowToGetALink lead="No passkey yet?" />
    </Entrance>
  );
}

export function Enrol({ view, secret }: { view: SessionView; secret: string }): VNode | null {
  const [{ data: invitation, error }, setInvitation] = useState<Live<InvitationView>>({});
  const [waitsForAdmin, setWaitsForAdmin] = useState(false);
  const task = useTask();
  useEffect(() => {
    post<InvitationView>("/console/api/invitation", { secret }).then(
      (data) => setInvitation({ data }),
      (failure: ApiError) => setInvitation({ error: failure }),
    );
  }, [secret]);

  const onward = (
    <Link to="" class="button large">
      Go to the console
    </Link>
  );
  if (waitsForAdmin) {
    return (
      <Entrance title="Your passkey waits for an admin">
        <p class="muted">A change to an admin needs other admins' signatures. Once they approve, you can sign in.</p>
        {onward}
      </Entrance>
    );
  }
  if (error) {
    return (
      <Entrance title="This link cannot be used">
        <p class="muted">{error.message}</p>
        {onward}
        <HowToGetALink lead="Still need a passkey?" />
      </Entrance>
    );
  }
  if (!invitation) return null;

  const create = async (): Promise<void> => {
    const { outcome } = await enrol(secret, invitation);
    if (outcome === "APPLIED") navigate("", "replaceState");
    else setWaitsForAdmin(true);
  };
  return (
    <Entrance title="Create your passkey">
      <p class="muted">
        You are joining {view.origin} as{" "}
        <strong>
          <Text of={invitation.name} />
        </strong>
        . Your passkey signs you in, and signs each approval that you give.
      </p>
      <PasskeyButton task={task} label="Create a passkey" work={create} />
      <small class="footnote">Your device will ask for your fingerprint, face or PIN. There is no password.</small>
    </Entrance>
  );
}

/** No redirect: behind a tunnel the right address may be out of reach, and then this page is the only clue. */
export function WrongAddress({ view: { site } }: { view: SessionView }): VNode {
  const { pathname, search, hash, origin } = address.use();
  return (
    <Entrance title="The console has another address">
      <p class="muted">
        Passkeys belong to one address. This console's is {site.origin}, and you opened {origin}.
      </p>
      <a class="button primary large" href={site.origin + pathname + search + hash}>
        Continue to {new URL(site.origin).host}
      </a>
      <small class="footnote">
        If that is the wrong address, set <code>publicUrl</code> in <code>counterfoil.yaml</code>.
      </small>
    </Entrance>
  );
}

export function Unreachable({ error }: { error: ApiError }): VNode {
  return (
    <Entrance title="The console could not start">
      <p class="muted">{error.message}</p>
      <button type="button" class="button large" onClick={loadSession}>
        Try again
      </button>
    </Entrance>
  );
}

import type { VNode } from "preact";
import type { Overview, PauseView } from "../../../src/api/views.js";
import { post } from "../api";
import { useSignedIn } from "../session";
import { Icon } from "../ui/icon";
import { Notice, When } from "../ui/layout";
import { ask } from "../ui/overlays";
import { Text } from "../ui/text";

/** A pause covers all tenants, so a person who has one may not set or lift it. */
function useMayPause(): boolean {
  return useSignedIn().person.tenant === undefined;
}

export function PauseButton({ of: { actions, pauses } }: { of: Overview }): VNode | null {
  const isPaused = (name?: string): boolean => pauses.some(({ action }) => action === name);
  if (!useMayPause() || isPaused(undefined)) return null;

  const single = actions.filter((name) => !isPaused(name)).map((name) => ({ value: name, label: name }));
  const pause = (): void =>
    ask({
      title: "Pause releases",
      about: "At once, on every node. What is in flight finishes, and callers are told to try again later.",
      choices:
        actions.length > 1
          ? { legend: "What should stop?", options: [{ value: "", label: "All actions" }, ...single] }
          : undefined,
      note: { label: "Reason, which callers see (optional)" },
      confirm: "Pause",
      danger: true,
      act: ({ choice, note }) => post("/pause", { action: choice, reason: note }).then(() => "Paused."),
    });
  return (
    <button type="button" class="button" onClick={pause}>
      <Icon name="pause" />
      Pause…
    </button>
  );
}

/** Shown above every page. */
export function PauseBanners({ of: { pauses, restoredBackup } }: { of: PauseView }): VNode {
  const mayPause = useMayPause();
  const resume = (action: string | undefined): void =>
    ask({
      title: "Resume releases",
      about: (
        <Text
          of={`${action ?? "All actions"} will be released again, starting with requests that were approved meanwhile.`}
        />
      ),
      confirm: "Resume",
      act: () => post("/resume", { action }).then(() => "Resumed."),
    });
  return (
    <>
      {restoredBackup && (
        <Notice tone="bad" title="The database seems to be a restored backup.">
          <Text of={restoredBackup} />
        </Notice>
      )}
      {pauses.map(({ action, reason, by, since }) => (
        <Notice
          key={action ?? ""}
          tone="warn"
          icon="pause"
          title={action ? `${action} is paused.` : "All actions are paused."}
          action={
            mayPause && (
              <button type="button" class="button small" onClick={() => resume(action)}>
                Resume…
              </button>
            )
          }
        >
          By <Text of={by} />, <When at={since} />
          {reason ? <Text of={`: ${reason}`} /> : "."}
        </Notice>
      ))}
    </>
  );
}

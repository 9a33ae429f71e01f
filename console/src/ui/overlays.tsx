/** Questions and brief messages. They live above the pages, so no update can take away a half-typed note. */
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { createStore, useTask } from "../state";
import { Icon } from "./icon";
import { Failure } from "./layout";
import { Text } from "./text";

const TOAST_MS = 8_000;
const MAX_NOTE_CHARACTERS = 2_000;

export interface Question {
  title: string;
  about: ComponentChildren;
  choices?: { legend: string; options: { value: string; label: string; hint?: string }[] };
  note?: { label: string; required?: boolean };
  confirm: string;
  danger?: boolean;
  /** Resolves to a sentence that says what happened. */
  act(answer: { choice?: string; note?: string }): Promise<string>;
}

const question = createStore<Question | undefined>(undefined);
const message = createStore<{ text: string } | undefined>(undefined);

export const ask: (asked: Question) => void = question.set;

export function tell(text: string): void {
  message.set({ text });
}

interface Acted {
  /** Gives the focus a new place: the button that asked is often gone once its question is answered. */
  onActed(): void;
}

export function Overlays({ onActed }: Acted): VNode {
  const asked = question.use();
  const told = message.use();
  useEffect(() => {
    const timer = setTimeout(() => message.set(undefined), TOAST_MS);
    return () => clearTimeout(timer);
  }, [told]);
  // One person's question is not put to the next who signs in.
  useEffect(() => () => question.set(undefined), []);
  return (
    <>
      {asked && <Dialog {...asked} onActed={onActed} />}
      <div class="toasts" role="status">
        {told && (
          <p class="toast">
            <Text of={told.text} />
            <button type="button" aria-label="Dismiss" onClick={() => message.set(undefined)}>
              <Icon name="cross" />
            </button>
          </p>
        )}
      </div>
    </>
  );
}

function Dialog({ title, about, choices, note, confirm, danger, act, onActed }: Question & Acted): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const task = useTask();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const field = (name: string): string | undefined => (form.get(name) as string | null) || undefined;
    task.run(async () => {
      const acting = act({ choice: field("choice"), note: field("note")?.trim() || undefined });
      // If the dialog was closed meanwhile, a failure must still be seen.
      acting.catch((error: Error) => dialog.current?.open || tell(error.message));
      tell(await acting);
      if (!dialog.current?.open) return;
      dialog.current.close();
      onActed();
    });
  };
  const refuseBlank = ({ currentTarget: field }: { currentTarget: HTMLTextAreaElement }): void =>
    field.setCustomValidity(field.required && field.value.trim() === "" ? "Write a few words here." : "");
  return (
    <dialog ref={dialog} aria-labelledby="question" onClose={() => question.set(undefined)}>
      <form class="stack" onSubmit={submit}>
        <h2 id="question">{title}</h2>
        <p class="muted">{about}</p>
        {choices && (
          <fieldset>
            <legend>{choices.legend}</legend>
            {choices.options.map(({ value, label, hint }) => (
              <label class="choice" key={value}>
                <input type="radio" name="choice" value={value} required />
                <span>
                  <Text of={label} />
                  {hint && <small>{hint}</small>}
                </span>
              </label>
            ))}
          </fieldset>
        )}
        {note && (
          <label class="field">
            {note.label}
            <textarea
              name="note"
              rows={3}
              required={note.required}
              maxLength={MAX_NOTE_CHARACTERS}
              onInput={refuseBlank}
            />
          </label>
        )}
        <Failure of={task} />
        <div class="buttons end">
          <button type="button" class="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class={`button ${danger ? "danger" : "primary"}`} aria-disabled={task.busy}>
            {confirm}
          </button>
        </div>
      </form>
    </dialog>
  );
}

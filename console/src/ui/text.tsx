/** Other people's text and data, shown so that nothing in it can hide or pass for something else. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Json } from "../../../src/evidence/canonical.js";

/** Controls, direction marks, blanks that are not a plain space, and spaces at either end. */
const UNSEEN = /((?:[\p{C}\p{Default_Ignorable_Code_Point}\u2800]|[^\S ])+|^ +| $)/u;
const UNSEEN_IN_LAYOUT = /((?:[^\P{C}\n]|[\p{Default_Ignorable_Code_Point}\u2800]|[^\S \n])+)/u;
const SHOWN_AT_FIRST = 6_000;

function Revealed({ text, unseen }: { text: string; unseen: RegExp }): VNode {
  const [whole, setWhole] = useState(false);
  const isCut = !whole && text.length > SHOWN_AT_FIRST;
  const parts = (isCut ? text.slice(0, SHOWN_AT_FIRST) : text).split(unseen);
  return (
    <>
      {parts.map((part, index) => (index % 2 === 0 ? part : <Unseen characters={part} />))}
      {isCut && (
        <button type="button" class="button small" onClick={() => setWhole(true)}>
          Show all {text.length.toLocaleString()} characters
        </button>
      )}
    </>
  );
}

function Unseen({ characters }: { characters: string }): VNode {
  const codeOf = (character: string): string =>
    character === "\n" ? "↵" : `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  return (
    <mark class="unseen" title="Characters that are normally invisible">
      {Array.from(characters, codeOf).join(" ")}
    </mark>
  );
}

export function Text({ of, mono }: { of: string; mono?: boolean }): VNode {
  return (
    <bdi class={mono ? "text mono" : "text"}>
      <Revealed text={of} unseen={UNSEEN} />
    </bdi>
  );
}

/** Text that the console laid out itself, so its line ends and indents are not marked. */
export function Block({ of }: { of: string }): VNode {
  return (
    <pre>
      <Revealed text={of} unseen={UNSEEN_IN_LAYOUT} />
    </pre>
  );
}

export function Value({ of }: { of: Json }): VNode {
  if (typeof of === "object" && of !== null) return <Block of={JSON.stringify(of, null, 2)} />;
  return typeof of === "string" && of !== "" ? <Text of={of} /> : <code>{JSON.stringify(of)}</code>;
}

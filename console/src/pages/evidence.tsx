/** One transaction's signed documents, in order, to read and to take away. */
import type { VNode } from "preact";
import type { Timeline } from "../../../src/api/views.js";
import type { Kind, Signed } from "../../../src/evidence/seal.js";
import { get } from "../api";
import { counted, exactTime, inWords } from "../format";
import { useTask } from "../state";
import { Icon } from "../ui/icon";
import { Card, Failure } from "../ui/layout";
import { Text } from "../ui/text";

type Entry = Timeline["documents"][number];

const ABSENCES = {
  WITHHELD: "Withheld until it is answered or expires, since whoever holds it could use it.",
  UNSIGNED: "Stored and in effect. It waits for the signer.",
};

const SUMMARIES: { [K in Kind]?: (document: Signed<K>) => string } = {
  "approval-request": ({ approvers }) =>
    `The policy asked for ${counted(approvers.count, "signature")}, role ${approvers.role}.`,
  approval: ({ statement: { approver, verdict, reason }, proof }) =>
    noted(
      `${approver} ${verdict === "APPROVE" ? "approved" : "rejected"} it with their ${proof.type === "passkey" ? "passkey" : "key"}`,
      reason,
    ),
  authorization: () => "The gateway allowed this one action.",
  intent: () => "Stored before anything was sent.",
  "trust-record": ({ execution }) => noted(`The target reported it ${lower(execution.status)}`, execution.reason),
  refusal: ({ code, reason }) => noted(inWords(code), reason),
  notice: ({ event, reason }) => noted(inWords(event), reason),
  resolution: ({ resolvedBy, resolution, note }) => noted(`${resolvedBy} found it ${lower(resolution)}`, note),
  finding: ({ foundBy, source, status, note, reason }) =>
    noted(`${foundBy ?? `A ${lower(source)}`} found it ${lower(status)}`, note ?? reason),
  acknowledgement: ({ acknowledgedBy, note }) => noted(`${acknowledgedBy} acknowledged the change`, note),
  erasure: ({ author }) => `${author.name} erased its documents.`,
  recovered: () => "Taken from an export, after the database was restored.",
};

export function Evidence({ of: { businessTransactionId: id, documents } }: { of: Timeline }): VNode {
  const task = useTask();
  const hasRecord = documents.some(({ kind, document }) => kind === "trust-record" && document);
  const saveReceipt = async (): Promise<void> => save(`${id}.receipt`, await get(`/receipts/${id}`));
  return (
    <Card title="Signed documents">
      <ol class="timeline">
        {documents.map((entry) => (
          <Step key={entry.hash} id={id} entry={entry} />
        ))}
      </ol>
      {hasRecord && (
        <button type="button" class="button" aria-disabled={task.busy} onClick={() => task.run(saveReceipt)}>
          <Icon name="download" />
          Download the receipt
        </button>
      )}
      <Failure of={task} />
      <small>
        Anyone can check a download offline, with <code>counterfoil verify</code> and the public key.
      </small>
    </Card>
  );
}

function Step({ id, entry: { kind, at, document, absent } }: { id: string; entry: Entry }): VNode {
  const summarize = SUMMARIES[kind as Kind] as ((document: Signed) => string) | undefined;
  return (
    <li>
      <div>
        <h3>{inWords(kind)}</h3>
        <p>
          <Text of={absent ? ABSENCES[absent] : (summarize?.(document as Signed) ?? "")} />
        </p>
        <small>{exactTime(at)}</small>
      </div>
      {document && (
        <button
          type="button"
          class="button square"
          aria-label={`Download the ${lower(kind)}`}
          title="Download"
          onClick={() => save(`${id}.${kind}`, document)}
        >
          <Icon name="download" />
        </button>
      )}
    </li>
  );
}

function save(name: string, content: object): void {
  const href = URL.createObjectURL(new Blob([`${JSON.stringify(content, null, 2)}\n`], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function noted(sentence: string, note: string | undefined): string {
  return note ? `${sentence}: ${note}` : `${sentence}.`;
}

function lower(code: string): string {
  return inWords(code).toLowerCase();
}

/** What a person can do about one transaction. None of it sends the action again. */
import type { VNode } from "preact";
import type { ProbeAnswer, ResolveAnswer, TransactionDetail } from "../../../src/api/views.js";
import { post } from "../api";
import { exactTime } from "../format";
import { useSignedIn } from "../session";
import { useTask } from "../state";
import { Failure } from "../ui/layout";
import { ask, type Question, tell } from "../ui/overlays";
import { STATUSES, Subject } from "../ui/transaction";

const NOTE = { label: "What did you check?", required: true };
const LEGEND = "What happened at the provider?";
const FINDINGS = {
  EXECUTED: { value: "EXECUTED", label: "It was executed", hint: "The provider shows that it went through." },
  FAILED: { value: "FAILED", label: "It failed", hint: "The provider turned it down, or took it back." },
  NOT_EXECUTED: { value: "NOT_EXECUTED", label: "It was not executed", hint: "The provider has no trace of it." },
};

export function probeInWords({ status, reason }: ProbeAnswer["probe"]): string {
  if (status === "NOT_SEEN") return "The provider has not seen it, which proves nothing yet.";
  if (status === "UNKNOWN") {
    // "The request was sent" would read as if the action had gone out again.
    const why = (reason ?? "").replace(/^The request /, "The probe ");
    return `The provider gave no usable answer. ${why}`.trim();
  }
  return `The provider says: ${STATUSES[status as keyof typeof STATUSES].label.toLowerCase()}.`;
}

export function Repairs({ of }: { of: TransactionDetail }): VNode | null {
  const { person } = useSignedIn();
  const task = useTask();
  const { state, attention } = of;
  const isOpen = state === "PREPARED" || state === "ERRORED";
  if (!state || of.erased || (isOpen && of.executionStatus === "PENDING")) return null;

  const isOwn = person.name === of.submittedBy;
  const probe = async (): Promise<void> => tell(probeInWords((await act<ProbeAnswer>(of, "probe")).probe));
  const finalize = (): Promise<void> => act(of, "finalize").then(() => tell("Its record is signed."));
  const button = (label: string, onClick: () => void, style = ""): VNode => (
    <button type="button" class={`button ${style}`} aria-disabled={task.busy} onClick={onClick}>
      {label}
    </button>
  );
  return (
    <div class="stack tight">
      <div class="buttons">
        {isOpen && !isOwn && button("Resolve…", () => ask(resolving(of)), "primary")}
        {attention === "CONTRADICTED" && button("Acknowledge…", () => ask(acknowledging(of)), "primary")}
        {state === "RELEASED" && button("Sign the record now", () => task.run(finalize), "primary")}
        {of.canProbe && button("Probe the provider", () => task.run(probe))}
        {!isOpen && !isOwn && button("Correct…", () => ask(correcting(of)))}
      </div>
      {isOwn && attention && <small>You submitted this, so someone else must resolve or correct it.</small>}
      <Failure of={task} />
    </div>
  );
}

function act<Answer>({ businessTransactionId }: TransactionDetail, verb: string, body?: object): Promise<Answer> {
  return post(`/execution-intents/${businessTransactionId}/${verb}`, body);
}

function about(transaction: TransactionDetail, consequence: string): VNode {
  return (
    <>
      <Subject of={transaction} />. {consequence}
    </>
  );
}

function resolving(transaction: TransactionDetail): Question {
  const { authorizationExpiresAt: until = "" } = transaction;
  const hint =
    Date.parse(until) > Date.now()
      ? `Not before ${exactTime(until)}: until then it could still arrive.`
      : `${FINDINGS.NOT_EXECUTED.hint} The caller may then ask again.`;
  return {
    title: "Resolve this outcome",
    about: about(transaction, "What you found is kept in its evidence, under your name."),
    choices: { legend: LEGEND, options: [FINDINGS.EXECUTED, { ...FINDINGS.NOT_EXECUTED, hint }] },
    note: NOTE,
    confirm: "Resolve",
    async act({ choice, note }) {
      const { outcome, status } = await act<ResolveAnswer>(transaction, "resolve", { resolution: choice, note });
      const found = STATUSES[status.executionStatus].label.toLowerCase();
      if (outcome === "RESOLVED") return `Resolved as ${found}.`;
      return `${status.resolvedBy} had already resolved it as ${found}. Your note was not added.`;
    },
  };
}

function correcting(transaction: TransactionDetail): Question {
  const options = Object.values(FINDINGS).filter(({ value }) => value !== transaction.executionStatus);
  return {
    title: "Correct this outcome",
    about: about(transaction, "Your finding changes its status. What was recorded before stays in its evidence."),
    choices: { legend: LEGEND, options },
    note: NOTE,
    confirm: "Correct",
    act: ({ choice, note }) => act(transaction, "correct", { status: choice, note }).then(() => "Corrected."),
  };
}

function acknowledging(transaction: TransactionDetail): Question {
  return {
    title: "Acknowledge the change",
    about: about(transaction, "It leaves the list, and its target takes new requests again."),
    note: { label: "What was done about it? (optional)" },
    confirm: "Acknowledge",
    act: ({ note }) => act(transaction, "acknowledge", { note }).then(() => "Acknowledged."),
  };
}

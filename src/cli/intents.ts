/** The operator's repair work. None of it ever sends an action. */
import type { AcknowledgeRequest, CorrectRequest, ResolveRequest } from "../api/requests.js";
import type { TransactionDetail } from "../api/views.js";
import { allPages, connect, describeAnswer } from "./remote.js";
import { fields, type JsonOption, print, printJson, printList } from "./terminal.js";

export function list(options: JsonOption & { unfinalized?: boolean }): Promise<void> {
  return options.unfinalized ? listUnfinalized(options) : listAttention(options);
}

async function listAttention(options: JsonOption): Promise<void> {
  const client = connect();
  const all = await allPages(
    (query) => client.attention(query),
    (page) => page.transactions,
  );
  printList(all, options, "Nothing needs an operator.", {
    ID: ({ businessTransactionId }) => businessTransactionId,
    WHY: ({ attention }) => attention,
    STATUS: ({ executionStatus }) => executionStatus,
    STATE: ({ state }) => state,
    SINCE: ({ since }) => since,
    ACTION: ({ action }) => action,
    TARGET: ({ target }) => target,
  });
}

async function listUnfinalized(options: JsonOption): Promise<void> {
  const client = connect();
  const all = await allPages(
    ({ limit, cursor }) => client.unfinalizedExecutionIntents(limit, cursor),
    (page) => page.intents,
  );
  printList(all, options, "Every intent has its record or its resolution.", {
    ID: ({ intent }) => intent.businessTransactionId,
    STATUS: ({ status }) => status.executionStatus,
    STATE: ({ status }) => status.state,
    CREATED: ({ intent }) => intent.createdAt,
    ACTION: ({ intent }) => intent.action,
    TARGET: ({ intent }) => intent.target,
  });
}

export async function show(id: string, options: JsonOption): Promise<void> {
  const timeline = await connect().timeline(id);
  const documents = timeline.documents.map(({ at, kind }) => `  ${at}  ${kind}`);
  report(timeline, options, [...describeDetail(timeline), "", "Signed documents:", ...documents]);
}

function describeDetail(detail: TransactionDetail): string[] {
  const { lastProbe } = detail;
  return fields({
    Transaction: detail.businessTransactionId,
    Status: `${detail.executionStatus} since ${detail.since}`,
    State: detail.state,
    "Waiting for": detail.waitingFor,
    "On the list as": detail.attention,
    Reason: detail.reason,
    Erased: detail.erased && "yes",
    Action: detail.action,
    Target: detail.target,
    Parameters: JSON.stringify(detail.parameters),
    "Submitted by": detail.submittedBy,
    Tenant: detail.tenant,
    Connector: detail.connector,
    "Idempotency key": detail.reference,
    "Provider's reference": detail.providerReference,
    "Where to look": detail.whereToLook,
    "Last probe":
      lastProbe && `${lastProbe.status} at ${lastProbe.at}${lastProbe.reason ? `: ${lastProbe.reason}` : ""}`,
    "Next probe": detail.nextProbeAt,
    "Authorized until": detail.authorizationExpiresAt,
  });
}

export async function probe(id: string, options: JsonOption): Promise<void> {
  const answer = await connect().probe(id);
  const { status, reason } = answer.probe;
  report(answer, options, [`The probe found: ${status}${reason ? ` (${reason})` : ""}`, ...describeAnswer(answer)]);
}

export async function finalize(id: string, options: JsonOption): Promise<void> {
  const answer = await connect().finalizeExecutionIntent(id);
  report(answer, options, [`${answer.outcome}: ${id} is ${answer.status.executionStatus}.`]);
}

export async function resolve(id: string, options: JsonOption & ResolveRequest): Promise<void> {
  const { resolution, note } = options;
  const answer = await connect().resolveExecutionIntent(id, { resolution, note });
  const { outcome, status } = answer;
  report(answer, options, [`${outcome}: ${id} is ${status.resolution}, says ${status.resolvedBy}.`]);
  if (status.resolution !== resolution) {
    throw new Error("Nothing was changed. To overturn a resolution, use: counterfoil intents correct");
  }
}

export async function correct(id: string, options: JsonOption & CorrectRequest): Promise<void> {
  const answer = await connect().correct(id, { status: options.status, note: options.note });
  report(answer, options, describeAnswer(answer));
}

export async function acknowledge(id: string, options: JsonOption & AcknowledgeRequest): Promise<void> {
  const answer = await connect().acknowledge(id, { note: options.note });
  report(answer, options, describeAnswer(answer));
}

function report(answer: object, { json }: JsonOption, lines: string[]): void {
  if (json) printJson(answer);
  else print(lines);
}

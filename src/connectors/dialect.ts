/** What every connector shares: sending, paging, and making answers fit for a record. */
import type { JsonObject } from "../evidence/canonical.js";
import type {
  Answer,
  Connector,
  Order,
  ProbeOutcome,
  ProbeSubject,
  ReleaseOutcome,
  ReleaseWindow,
} from "../gateway/ports/connector.js";
import { type ProbeReading, type Reading, recordable, unknown } from "./reading.js";
import { secretForms } from "./secrets.js";
import type { ConnectorSettings } from "./settings.js";
import type { HttpRequest, HttpResponse, Transport } from "./transport.js";
import { type Reply, replyFrom } from "./wire.js";

/** One reply to a probe, from a target that lists. */
export interface Page {
  /** Only the entries that bear our reference. */
  matches: ProbeReading[];
  next?: HttpRequest;
}

/** One kind of target: it builds requests and classifies replies, and has no way to send. Its functions may throw. */
export interface Dialect {
  destination: JsonObject;
  secrets: string[];
  reversibleForMs?: number;
  releaseRequest(order: Order): HttpRequest;
  readRelease(reply: Reply, order: Order): Reading;
  /** Undefined if it cannot ask the stored destination. */
  probeFor(destination: JsonObject): Probe | undefined;
  whereToLook: Connector["whereToLook"];
}

export interface Probe {
  /** One, unless it lists. */
  maxPages?: number;
  request(subject: ProbeSubject): HttpRequest;
  /** Pages count from 1. */
  read(reply: Reply, subject: ProbeSubject, page: number): ProbeReading | Page;
}

function firstLineOf(error: unknown): string {
  return (error as Error).message.split("\n", 1)[0] as string;
}

function unreadable(error: unknown): Reading<never> {
  return unknown(`The answer could not be classified: ${firstLineOf(error)}.`);
}

/** A list may shift between pages and show one entry twice. Two entries are for a person to judge. */
function onlyMatch(matches: ProbeReading[]): ProbeReading {
  const entries = new Set(matches.map((match, index) => match.providerReference ?? Symbol(index)));
  if (entries.size > 1) return unknown(`The target has ${entries.size} entries with this reference.`);
  return matches.at(-1) ?? { status: "NOT_SEEN" };
}

export function connectorFor(dialect: Dialect, settings: ConnectorSettings, transport: Transport): Connector {
  const { type, timeoutMs, overdueAfterMs } = settings;
  const secrets = secretForms(dialect.secrets);

  function outcomeOf<Status extends string>(
    reading: Reading<Status>,
  ): Answer<Status> | (Answer<"UNKNOWN"> & { reason: string }) {
    const answer = recordable(reading, secrets);
    if (answer.status !== "UNKNOWN") return answer as Answer<Status>;
    return { status: "UNKNOWN", reason: answer.reason ?? "The answer proves nothing." };
  }

  function classify(response: HttpResponse, order: Order): Exclude<ReleaseOutcome, { status: "NOT_EXECUTED" }> {
    try {
      return outcomeOf(dialect.readRelease(replyFrom(response), order));
    } catch (error) {
      return outcomeOf(unreadable(error));
    }
  }

  async function release(order: Order, window: ReleaseWindow): Promise<ReleaseOutcome> {
    let request: HttpRequest;
    try {
      request = dialect.releaseRequest(order);
    } catch (error) {
      const { reason } = recordable(unknown(firstLineOf(error)), secrets);
      return { status: "NOT_EXECUTED", reason: `Nothing was sent, because the request could not be built: ${reason}` };
    }
    const objection = (): string | undefined => window.objection();
    const exchange = await transport.send(request, { timeoutMs: window.timeoutMs, objection, listenLate: true });
    if (exchange.kind === "answered") return classify(exchange.response, order);
    if (exchange.kind === "not-sent") return { status: "NOT_EXECUTED", reason: exchange.reason };
    const late = exchange.late?.then((response) => {
      const outcome = response && classify(response, order);
      return outcome?.status === "UNKNOWN" ? undefined : outcome;
    });
    return { status: "UNKNOWN", reason: exchange.reason, ...(late && { late }) };
  }

  async function ask(subject: ProbeSubject): Promise<ProbeReading> {
    const probe = dialect.probeFor(subject.destination);
    if (!probe) return unknown("This connector cannot probe the destination that the release went to.");
    const { maxPages = 1 } = probe;
    let matches: ProbeReading[] = [];
    let request: HttpRequest | undefined = probe.request(subject);
    for (let page = 1; request; page++) {
      if (page > maxPages) {
        return matches.length > 0 ? onlyMatch(matches) : { status: "NOT_SEEN", reason: `Not in ${maxPages} pages.` };
      }
      const exchange = await transport.send(request, { timeoutMs });
      if (exchange.kind !== "answered") return unknown(exchange.reason);
      const read = probe.read(replyFrom(exchange.response), subject, page);
      if ("status" in read) return read;
      matches = matches.concat(read.matches);
      request = read.next;
    }
    return onlyMatch(matches);
  }

  return {
    type,
    destination: dialect.destination,
    timeoutMs,
    overdueAfterMs,
    reversibleForMs: dialect.reversibleForMs,
    release,
    canProbe: (destination) => dialect.probeFor(destination) !== undefined,
    probe: async (subject) => outcomeOf(await ask(subject).catch(unreadable)) as ProbeOutcome,
    whereToLook: dialect.whereToLook,
  };
}

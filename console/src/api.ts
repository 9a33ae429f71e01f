/** The gateway's ordinary API, called with the session's cookie. */
import type { ErrorCode } from "../../src/api/errors.js";
import type { ErrorBody } from "../../src/api/views.js";

const READ_TIMEOUT_MS = 15_000;

/** `changed`: something was written, so what is shown is stale. `signed-out`: the session is over. */
export const apiEvents = new EventTarget();

export class ApiError extends Error {
  /** Absent if the gateway's answer never arrived. */
  readonly code: ErrorCode | undefined;

  constructor(message: string, code?: ErrorCode) {
    super(message);
    this.code = code;
  }
}

export function get<Answer>(path: string): Promise<Answer> {
  return call(path, { signal: AbortSignal.timeout(READ_TIMEOUT_MS) }, "The gateway is not answering.");
}

export function post<Answer>(path: string, body: object = {}): Promise<Answer> {
  const lost = "No answer came from the gateway. It may have taken effect, so check before you try again.";
  return call<Answer>(path, { method: "POST", body: JSON.stringify(body) }, lost).finally(() =>
    apiEvents.dispatchEvent(new Event("changed")),
  );
}

async function call<Answer>(path: string, init: RequestInit, ifUnanswered: string): Promise<Answer> {
  const unanswered = (): never => {
    throw new ApiError(ifUnanswered);
  };
  const response = await fetch(path, {
    ...init,
    headers: { "x-counterfoil-console": "1", "content-type": "application/json" },
    cache: "no-store",
    // Under the page's own `no-referrer`, some browsers would send `Origin: null`.
    referrerPolicy: "same-origin",
  }).catch(unanswered);
  const answer: unknown = await response.json().catch(unanswered);
  if (response.ok) return answer as Answer;

  const { error = ifUnanswered, code } = answer as Partial<ErrorBody>;
  if (code === "UNAUTHENTICATED") apiEvents.dispatchEvent(new Event("signed-out"));
  throw new ApiError(error, code);
}

/** Leaves out what is empty. */
export function withQuery(path: string, query: Record<string, string | undefined>): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => !!entry[1]);
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

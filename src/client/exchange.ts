/** One request and its answer. It follows no redirect and never sends twice. */
import type { Dispatcher } from "undici";

export interface Reply {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  text: string;
}

export interface Broken {
  error: Error;
  /** False only if no byte of the request was written. */
  sent: boolean;
}

export function exchange(
  dispatcher: Dispatcher,
  request: Dispatcher.DispatchOptions,
  timeoutMs: number,
  signal: AbortSignal | undefined,
): Promise<Reply | Broken> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let head: Omit<Reply, "text">;
    let started: Dispatcher.DispatchController | undefined;
    let givenUp: Error | undefined;

    const finish = (result: Reply | Broken): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", onAbort);
      resolve(result);
    };
    const giveUp = (error: Error): void => {
      givenUp = error;
      finish({ error, sent: started !== undefined });
      started?.abort(error);
    };
    const onAbort = (): void => giveUp(new Error("the call was aborted"));
    const timer = setTimeout(() => giveUp(new Error(`no answer came within ${timeoutMs} ms`)), timeoutMs);
    signal?.addEventListener("abort", onAbort);

    dispatcher.dispatch(request, {
      onRequestStart(controller): void {
        if (givenUp) controller.abort(givenUp);
        else started = controller;
      },
      onResponseStart(_controller, status, headers): void {
        head = { status, headers };
      },
      onResponseData(_controller, chunk): void {
        chunks.push(chunk);
      },
      onResponseEnd: () => finish({ ...head, text: Buffer.concat(chunks).toString() }),
      onResponseError: (_controller, error) => finish({ error, sent: started !== undefined }),
    });
  });
}

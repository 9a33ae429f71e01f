/**
 * Gives one call to a signing service `timeoutMs` in all, and puts `failure` before the reason if it fails.
 * The race matters: a client does not watch the signal while it looks for credentials or sleeps between retries.
 */
export async function withinDeadline<Result>(
  failure: string,
  timeoutMs: number,
  call: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController();
  const { promise: deadline, reject } = Promise.withResolvers<never>();
  using _timer = setTimeout(() => {
    reject(new Error(`no answer within ${timeoutMs} ms`));
    controller.abort();
  }, timeoutMs);
  try {
    return await Promise.race([deadline, call(controller.signal)]);
  } catch (error) {
    // The cause is left behind, since a client's error may carry the request and its credentials.
    const { name, message, code } = error as NodeJS.ErrnoException;
    throw new Error(`${failure}: ${name === "Error" ? "" : `${name}: `}${message || code}`);
  }
}

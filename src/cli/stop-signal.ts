/** Aborts on the first SIGTERM or SIGINT. The second ends the process at once. */
export function stopSignal(...others: NodeJS.Signals[]): AbortSignal {
  const controller = new AbortController();
  // It goes on listening after the first: signal-exit, which guards atomic writes, kills a process that has no listener.
  const stop = (received: NodeJS.Signals): void => {
    if (controller.signal.aborted) process.off(received, stop).kill(process.pid, received);
    else controller.abort(new Error("Interrupted."));
  };
  for (const signal of ["SIGTERM", "SIGINT", ...others]) process.on(signal, stop);
  return controller.signal;
}

export async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve));
}

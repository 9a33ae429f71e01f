/** Aborts on the first SIGTERM or SIGINT. The second finds no listener, and so ends the process at once. */
export function stopSignal(...others: NodeJS.Signals[]): AbortSignal {
  const signals = ["SIGTERM", "SIGINT", ...others];
  const controller = new AbortController();
  const stop = (): void => {
    for (const signal of signals) process.off(signal, stop);
    controller.abort(new Error("Interrupted."));
  };
  for (const signal of signals) process.on(signal, stop);
  return controller.signal;
}

export async function aborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve));
}

import { once } from "node:events";

/** Under npm one Ctrl-C arrives twice, from the terminal and from npm, so a repeat this soon is the same request. */
const echoMs = 1000;

/** Aborts on SIGINT, SIGTERM or SIGHUP, so that the command can stop in good order. Asked again, the process exits at once. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  let firstAtMs: number | undefined;
  const onSignal = (): void => {
    firstAtMs ??= performance.now();
    if (performance.now() - firstAtMs > echoMs) process.exit(130);
    stop.abort();
  };
  process.on("SIGINT", onSignal).on("SIGTERM", onSignal).on("SIGHUP", onSignal);
  return stop.signal;
}

export async function whenAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, "abort");
}

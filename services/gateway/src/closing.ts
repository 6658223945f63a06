import type { RequestContext } from "./parts.ts";

/** Runs `then` once the response has closed, whether it was finished or its client left; at once if it has. */
export function whenClosed({ env: { outgoing } }: RequestContext, then: () => void): void {
  if (outgoing.destroyed) then();
  else outgoing.once("close", then);
}

/** Aborts if the client leaves before its answer is complete. Hono's own signal misses one who left before it was read. */
export function departureOf(context: RequestContext): AbortSignal {
  const left = new AbortController();
  whenClosed(context, () => context.env.outgoing.writableEnded || left.abort());
  return left.signal;
}

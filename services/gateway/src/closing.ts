import type { RequestContext } from "./parts.ts";

/** Runs `then` once the response has closed, whether it was finished or its client left; at once if it has. */
export function whenClosed({ env: { outgoing } }: RequestContext, then: () => void): void {
  if (outgoing.destroyed) then();
  else outgoing.once("close", then);
}

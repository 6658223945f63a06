import { checkId, mayIn, type Principal, pause, quote, ReachError } from "@agent-reach/protocol";
import type { Space } from "../space.ts";

const resendMs = 200;

/** Tells the instance's holder until the registry shows that it has heard, since any letter may be lost. */
export async function drainInstance(
  space: Space,
  instance: string,
  principal: Principal,
  signal: AbortSignal,
): Promise<{ gone: boolean }> {
  checkId("the instance", instance);
  const { scope, roster, epochs, post } = space;
  const deadline = performance.now() + scope.limits.requestTimeoutMs;
  while (performance.now() < deadline && !signal.aborted) {
    const member = (await roster.refresh()).members.get(instance);
    if (member && !mayIn(principal, "admin", "agents", member.card.agent)) {
      const message = `${quote(principal.identity)} may not drain instance ${instance}`;
      throw new ReachError("PERMISSION_DENIED", `${message}; use a token that was made with --admin agents:AGENT`);
    }
    if (member) {
      post.send(member.router, { type: "drain", instance });
      if (member.draining) return { gone: false };
    } else {
      // One that is between two streams is not listed, and would come back to take work.
      const { standing } = await epochs.read(instance);
      if (standing === undefined || standing === "evicted") return { gone: true };
    }
    await pause(resendMs, signal);
  }
  const message = `instance ${instance} could not be told to leave, as it is reconnecting or its router is out of reach`;
  throw new ReachError("UNAVAILABLE", `${message}; try again, or send its process SIGTERM`);
}

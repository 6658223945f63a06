/** As the reason of an abort, it stops a `call` or a `stream` and leaves its task running. */
export const leaveRunning: unique symbol = Symbol("leaveRunning");

const reactions = new WeakMap<AbortSignal, Set<() => void>>();

function react(this: AbortSignal): void {
  for (const reaction of reactions.get(this) ?? []) reaction();
}

/**
 * Gives the function that stops listening. A signal gets one listener however many calls share it, since Node
 * warns past ten and takes linear time to add each.
 */
export function onAbort(signal: AbortSignal, reaction: () => void): () => void {
  const all = reactions.get(signal) ?? new Set();
  reactions.set(signal, all.add(reaction));
  signal.addEventListener("abort", react);
  return () => {
    all.delete(reaction);
    if (all.size === 0) signal.removeEventListener("abort", react);
  };
}

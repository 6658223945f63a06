import { type ReactNode, useSyncExternalStore } from "react";
import { ago, duration, moment } from "./format.ts";

const listeners = new Set<() => void>();
let now = Date.now();
setInterval(() => {
  now = Date.now();
  for (const listener of listeners) listener();
}, 1000);

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** The time, which draws its component again each second. */
export function useNow(): number {
  useSyncExternalStore(subscribe, () => now);
  return Date.now();
}

export function Ago({ at }: { at: string | number }): ReactNode {
  const time = new Date(at);
  return (
    <time dateTime={time.toISOString()} title={moment(at)}>
      {ago(useNow() - time.getTime())}
    </time>
  );
}

/** How long something took, or has taken so far. */
export function Took({ from, to }: { from: string; to: string | undefined }): ReactNode {
  const now = useNow();
  return duration((to ? Date.parse(to) : now) - Date.parse(from));
}

import type { ReactNode } from "react";
import { Icon, type IconName } from "./icon.tsx";

export type Tone = "good" | "bad" | "warn" | "info" | "plain";

const states: Record<Exclude<Tone, "plain">, string[]> = {
  good: ["succeeded", "idle", "closed", "added", "verified"],
  bad: ["failed", "timed_out", "lost", "refused", "open", "removed", "no agent", "breaker open"],
  warn: ["waiting", "queued", "draining", "paused", "half_open", "fell_back", "compensated", "deferred", "declined"],
  info: ["assigned", "running", "suspended", "busy", "unfinished", "changed"],
};

export function toneOf(state: string): Tone {
  return (Object.keys(states) as (keyof typeof states)[]).find((tone) => states[tone].includes(state)) ?? "plain";
}

/** These have ended, which a clock would deny. */
const detours = ["fell_back", "compensated", "declined"];

export function iconOf(state: string): IconName {
  return detours.includes(state) ? "detour" : toneOf(state);
}

/** It has a word and a shape, so that colour is never the only sign. */
export function Badge({ state }: { state: string }): ReactNode {
  const tone = toneOf(state);
  return (
    <span className={`badge ${tone}`}>
      <Icon name={iconOf(state)} />
      {state.replaceAll("_", " ")}
    </span>
  );
}

export function Tags({ tags }: { tags: readonly string[] }): ReactNode {
  return (
    <span className="tags">
      {[...new Set(tags)].map((tag) => (
        <bdi key={tag} className="tag">
          {tag}
        </bdi>
      ))}
    </span>
  );
}

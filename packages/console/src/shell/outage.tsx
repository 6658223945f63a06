import { type ReactNode, useSyncExternalStore } from "react";
import { isLasting, readings } from "../mesh/reading.ts";
import { Note } from "../parts/note.tsx";
import { Ago } from "../parts/times.tsx";

const cache = readings.getQueryCache();

/** As text, so that it compares equal: how much fails, and when the oldest of that was last read. */
function standing(): string {
  const states = cache.findAll({ type: "active" }).flatMap(({ state, meta }) => (meta?.live ? state : []));
  const failing = states.filter(
    ({ error, errorUpdatedAt, dataUpdatedAt }) => errorUpdatedAt > dataUpdatedAt && !(error && isLasting(error)),
  );
  if (failing.length === 0) return "";
  const failedAt = Math.max(...failing.map(({ errorUpdatedAt }) => errorUpdatedAt));
  const partly = states.some(({ dataUpdatedAt }) => dataUpdatedAt > failedAt - 1000) && failing.length < states.length;
  const readAt = Math.min(...failing.map(({ dataUpdatedAt }) => dataUpdatedAt || Number.POSITIVE_INFINITY));
  return `${partly ? "Part of the" : "The"} mesh does not answer\n${readAt}`;
}

/** Said once for the whole page, whose parts keep what they last read. */
export function Outage(): ReactNode {
  const [title, readAt] = useSyncExternalStore(
    (changed) => cache.subscribe(() => queueMicrotask(changed)),
    standing,
  ).split("\n");
  if (!title) return null;
  return (
    <Note tone="bad" title={title} urgent>
      The console keeps trying, and <code>reach doctor</code> says which part is away.{" "}
      {Number.isFinite(Number(readAt)) && (
        <>
          Some of what follows was read <Ago at={Number(readAt)} />.
        </>
      )}
    </Note>
  );
}

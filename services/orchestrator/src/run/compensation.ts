import { call } from "./call.ts";
import { findChild } from "./children.ts";
import { mark } from "./failures.ts";
import type { Moment, Run, Undo } from "./frame.ts";
import { keys } from "./keys.ts";
import { Region } from "./region.ts";
import { slide } from "./window.ts";

/** Reads of tasks that are under way at once. */
const lookups = 32;
const byNumbers = new Intl.Collator("en", { numeric: true });

/** Undoes what had finished, latest first, and goes on past a compensation that fails. It gives the keys of those. */
export async function compensate(run: Run, moments: readonly Moment[]): Promise<string[]> {
  const { journal } = run;
  const undos = (await inOrderOfEnding(run, moments)).reverse();
  const unnoted = undos.filter(({ key }) => !journal.undoing.has(key));
  await Promise.all(unnoted.map(({ key }) => journal.note({ type: "undoing", key })));
  const region = new Region(journal, keys.undo(""));
  for (const together of groupItems(undos)) {
    await slide(together, (together[0] as Undo).concurrency, async ({ key, scope, call: action }) => {
      if (journal.undoFailures.has(key)) return true;
      const site = { run, region, key: keys.undo(key), scope };
      const outcome = await call(site, action, true);
      if (outcome.state !== "failed") return true;
      await journal.note({ type: "undoFailed", key, error: outcome.error });
      if (!outcome.shown) await mark(site, "failed", outcome.error);
      return true;
    });
  }
  return undos.map(({ key }) => key).filter((key) => journal.undoFailures.has(key));
}

/** For a retry. The run before it may have been canceled while it compensated, so only its children can tell. */
export async function noteWhatWasUndone(run: Run): Promise<void> {
  const { journal } = run;
  if (!journal.unsettled) return;
  const { runId, keys: begun } = journal.unsettled;
  const undone: string[] = [];
  await slide([...begun], lookups, async (key) => {
    if ((await findChild(run, keys.undo(key), runId))?.state === "succeeded") undone.push(key);
    return true;
  });
  await journal.note({ type: "resumed", undone });
}

/**
 * By the times that the mesh has stored, since a replay meets the outcomes in any order. Nothing counts as earlier than
 * what it had to come after, whatever the clocks said.
 */
async function inOrderOfEnding(run: Run, moments: readonly Moment[]): Promise<Undo[]> {
  const endings = new Map<Undo | undefined, number>();
  const undos = moments.flatMap(({ undo }) => undo ?? []);
  await slide(undos, lookups, async (undo) => {
    endings.set(undo, (await findChild(run, undo.witness))?.endedAt?.getTime() ?? 0);
    return true;
  });
  const places = new Map<Moment, { at: number; depth: number }>();
  for (const moment of moments) {
    const place = { at: endings.get(moment.undo) ?? 0, depth: 0 };
    for (const before of moment.after) {
      const { at = 0, depth = 0 } = places.get(before) ?? {};
      place.at = Math.max(place.at, at);
      place.depth = Math.max(place.depth, depth + 1);
    }
    places.set(moment, place);
  }
  return [...places]
    .flatMap(([{ undo }, place]) => (undo ? { undo, ...place } : []))
    .sort((a, b) => a.at - b.at || a.depth - b.depth || byNumbers.compare(a.undo.key, b.undo.key))
    .map(({ undo }) => undo);
}

/** Items that ran side by side are undone so too. */
function groupItems(undos: readonly Undo[]): Undo[][] {
  const groups: Undo[][] = [];
  for (const undo of undos) {
    const last = groups.at(-1);
    if (last?.[0]?.stepKey === undo.stepKey) last.push(undo);
    else groups.push([undo]);
  }
  return groups;
}

import { ReachError } from "@agent-reach/protocol";
import type { Write } from "@agent-reach/store";
import { formatPauses, type Pause, type Pauses } from "../controls/pauses.ts";
import { keys } from "../keys.ts";
import { resumeTimer } from "../rules/pause/rule.ts";
import type { Space } from "../space.ts";
import type { Target } from "./pause-targets.ts";

/** They share one record, which every replica reads each second. */
const maxPauses = 1000;

export async function addPause(space: Space, target: Target, by: string): Promise<{ pause: Pause; changed: boolean }> {
  for (;;) {
    const { pauses } = await space.controls.refresh();
    const earlier = pauses.of(target.kind, target.name);
    if (earlier) return { pause: earlier, changed: false };
    // However full the list is, everything can still be stopped.
    if (pauses.all.length >= maxPauses && target.kind !== "everything") {
      const advice = 'resume some (see "reach pause --list"), or pause something wider';
      throw new ReachError("TOO_LARGE", `there are ${maxPauses} pauses, which is the limit; ${advice}`);
    }
    const pause = { ...target, by, at: space.scope.store.now() };
    if (await replace(space, pauses, [...pauses.all, pause])) return { pause, changed: true };
  }
}

export async function endPause(space: Space, target: Target): Promise<{ ended?: Pause; others: readonly Pause[] }> {
  for (;;) {
    const { pauses } = await space.controls.refresh();
    const ended = pauses.of(target.kind, target.name);
    if (!ended) return { others: pauses.all };
    const others = pauses.all.filter((pause) => pause !== ended);
    const now = space.scope.store.now();
    const wake: Write = { op: "add", index: keys.timers, member: `${resumeTimer}:${target.name}`, score: now };
    if (!(await replace(space, pauses, others, target.kind === "trace" ? [wake] : []))) continue;
    space.timers.expect(now);
    return { ended, others };
  }
}

/** Every take is guarded by the record's version, so the commit alone puts a pause in force on every replica. */
async function replace(space: Space, { version }: Pauses, next: Pause[], more: Write[] = []): Promise<boolean> {
  const { applied } = await space.committer.commit({
    guards: [{ on: "version", key: keys.pauses, version }],
    writes: [{ op: "put", key: keys.pauses, version: version + 1, value: formatPauses(next) }, ...more],
  });
  if (applied) space.controls.announce();
  return applied;
}

import { isBuiltIn } from "@agent-reach/protocol";
import type { Scene } from "../scene.ts";
import { rule } from "./rule.ts";
import type { SeenTask } from "./witness.ts";

/** By what the callers asked for, and not by what the records say. The load's lists have no wildcards. */
export function fences({ world, witness }: Scene): void {
  const must = rule(world, "no task is outside the allow of one above it");
  const check = ({ id, record }: SeenTask) => {
    if (isBuiltIn(record.capability)) return;
    for (let above = witness.tasks.get(record.parentId); above; above = witness.tasks.get(above.record.parentId)) {
      let first = above;
      while (!first.record.parentId && witness.tasks.has(first.record.retryOf)) {
        first = witness.tasks.get(first.record.retryOf);
      }
      const allowed = first.request?.spec.allow?.patterns;
      if (allowed) must(allowed.includes(record.capability), `${id} is ${record.capability}, below ${above.id}`);
    }
  };
  witness.on("stored", check);
  // It may have gone to a fallback.
  witness.on("ended", check);
}

import type { World } from "../world/world.ts";

/** Gives the assertion of one rule. Each use is counted, so that a test can tell that the rule was put to work. */
export function rule(world: World, name: string): (holds: unknown, detail: string) => void {
  world.counts.set(name, 0);
  return (holds, detail) => {
    world.count(name);
    if (!holds) world.violate(name, detail);
  };
}

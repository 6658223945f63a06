import type { RosterFollower } from "../fleet/roster-follower.ts";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";

const maxUnregistered = 10_000;

/** Those that may have tasks: the registry's, and those that the reconciler has met among the tasks besides. */
export async function capabilitiesInUse(parts: { reader: Reader; roster: RosterFollower }): Promise<string[]> {
  const [roster, others] = await Promise.all([
    parts.roster.view(),
    parts.reader.range({ index: keys.unregistered, limit: maxUnregistered }),
  ]);
  return [...new Set([...roster.capabilities(), ...others.map(({ member }) => member)])];
}

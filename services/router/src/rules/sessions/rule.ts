import type { Claim, Versioned } from "@agent-reach/store";
import { checkFormat } from "../../format.ts";
import { keys } from "../../keys.ts";
import { isExcluded } from "../../routing/contest.ts";
import type { Change } from "../../task/change.ts";
import { holderOf, ownerOf } from "../../task/record.ts";
import { prefer } from "../../task/selector.ts";
import type { Rule } from "../rule.ts";

const sessionFormat = 1;
/** A conversation has more than one only if it spans capabilities that no one instance offers. */
const maxInstances = 16;
/** Its record is written again after this share of its life, so that its tasks need not take turns at it. */
const renewAfter = 0.1;

interface Session {
  v: typeof sessionFormat;
  /** A task goes to the first that may have it. */
  instances: string[];
  at: number;
}

/** A session belongs to the instance that takes its first task, for as long as that lives. */
export const sessions: Rule = {
  gate(change) {
    const { record, world } = change;
    if (record.session === undefined) return undefined;
    const { stored, instances, at } = read(change);
    if (stored && world.now - at > renewAfter * world.limits.sessionMs) write(change, stored, instances);
    const suited = suitedOf(change, instances);
    prefer(record, "session", suited.length > 0 ? suited : undefined);
    return undefined;
  },

  gateClaim(change) {
    const { record, claim, world } = change;
    if (record.session === undefined) return true;
    const { instance } = holderOf(claim as Claim);
    const waitedFor = record.preference?.session ?? [];
    if (waitedFor[0] === instance) return true;
    const { stored, instances } = read(change);
    const suited = suitedOf(change, instances);
    // Another of its tasks was taken since this one was queued.
    if (suited[0] !== instance && suited.some((id) => !waitedFor.includes(id))) return false;
    const staying = instances.filter((id) => {
      const member = world.roster.members.get(id);
      return id !== instance && (member ? !member.draining : !waitedFor.includes(id));
    });
    // A stand-in goes before those that it stood in for: what they remember is out of date from now on.
    const place = staying.findIndex((id) => waitedFor.includes(id));
    const next =
      suited[0] === instance
        ? instances
        : staying.toSpliced(place < 0 ? staying.length : place, 0, instance).slice(-maxInstances);
    if (next.join() !== instances.join()) write(change, stored, next);
    return true;
  },

  narrow(contest) {
    const { preference, patienceMs } = contest.terms;
    if (!preference.session) return;
    let absent = false;
    for (const id of preference.session) {
      const entry = contest.entries.find(({ contestant }) => contestant.instance === id);
      absent ||= !entry || entry.contestant.away !== undefined;
      if (!entry || entry.contestant.away || isExcluded(entry)) continue;
      contest.exclude(
        contest.open.filter((other) => other !== entry),
        `is not ${id}, which has the task's session`,
      );
      break;
    }
    // It may be moving between routers, or be too new for this one to know.
    const standIns = contest.open.filter(({ contestant }) => contestant.instance !== preference.session?.[0]);
    if (absent) contest.hold(standIns, patienceMs, "stands in for the session's instance, which takes no work");
  },
};

/** Those that could take the task, and those of which this replica knows nothing. */
function suitedOf({ record: { capability, selector }, world: { roster } }: Change, instances: string[]): string[] {
  const { seats } = roster.match({ capability, selector });
  return instances.filter((id) => !roster.members.has(id) || seats.some(({ member }) => member.instance === id));
}

const keyOf = ({ record }: Change): string => keys.session(ownerOf(record), record.session as string);

function read(change: Change): Omit<Session, "v"> & { stored: Versioned | undefined } {
  const stored = change.lookUp(keyOf(change));
  if (!stored) return { stored, instances: [], at: 0 };
  const session = JSON.parse(stored.value) as Session;
  checkFormat("a session", session.v, sessionFormat);
  return { stored, ...session };
}

function write(change: Change, stored: Versioned | undefined, instances: string[]): void {
  const { now, limits } = change.world;
  const session: Session = { v: sessionFormat, instances, at: now };
  change.writes.push({
    op: "put",
    key: keyOf(change),
    version: (stored?.version ?? 0) + 1,
    value: JSON.stringify(session),
    ttlMs: Math.ceil((1 + renewAfter) * limits.sessionMs),
  });
}

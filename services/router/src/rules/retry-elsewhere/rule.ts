import type { Change } from "../../task/change.ts";
import type { EndedAttempt } from "../../task/record.ts";
import { prefer } from "../../task/selector.ts";
import type { Rule } from "../rule.ts";

const maxAvoided = 3;
/** Each set of instances is a queue of its own, so among more than this only the last is avoided. */
const fewInstances = 16;

export const wentBadly = ({ outcome }: EndedAttempt): boolean =>
  outcome === "failed" || outcome === "timed_out" || outcome === "lost" || outcome === "deferred";

/** A retry waits a while for another instance before it goes back to one where it went badly. */
export const retryElsewhere: Rule = {
  gate(change) {
    if (change.record.attempts.length > 0) prefer(change.record, "avoid", avoidedBy(change));
    return undefined;
  },

  narrow(contest) {
    const { preference, patienceMs } = contest.terms;
    const { avoid } = preference;
    if (!avoid || contest.favoured.every(({ contestant }) => avoid.includes(contestant.instance))) return;
    const tried = contest.open.filter(({ contestant }) => avoid.includes(contestant.instance));
    contest.hold(tried, patienceMs, "has had an attempt at it");
  },
};

function avoidedBy({ record, world }: Change): string[] | undefined {
  const latestFirst = record.attempts
    .filter(wentBadly)
    .map(({ instance }) => instance)
    .reverse();
  if (latestFirst.length === 0) return undefined;
  const { seats } = world.roster.match({ capability: record.capability, selector: record.selector });
  const live = [...new Set(latestFirst)].filter((id) => seats.some(({ member }) => member.instance === id));
  const avoided = live.slice(0, Math.min(seats.length > fewInstances ? 1 : maxAvoided, seats.length - 1));
  return avoided.length > 0 ? avoided.sort() : undefined;
}

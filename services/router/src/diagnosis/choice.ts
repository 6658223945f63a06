// Who may take a task, or why the one that did was chosen.
import { isBuiltIn } from "@agent-reach/protocol";
import type { ChoiceSchema } from "@agent-reach/protocol/diagnosis";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { exclusionOf } from "../fleet/absence.ts";
import { type Standing, standingsOf } from "../routing/standings.ts";
import { holderOf, isFinal, type Task } from "../task/record.ts";
import type { SurveyParts } from "./survey.ts";

const maxShown = 20;

export function describeChoice(
  parts: SurveyParts,
  { record, claim }: Task,
): MessageInitShape<typeof ChoiceSchema> | undefined {
  const last = isFinal(record.state) ? record.attempts.at(-1) : undefined;
  if (isBuiltIn(record.capability) || (isFinal(record.state) && !last && record.error?.reason !== "NO_AGENT"))
    return undefined;
  const taken = claim ? { ...holderOf(claim), startedAt: claim.at } : last && { ...last, choice: record.choice };
  const { strategy, rows, omitted } = taken?.choice ?? standingsOf(parts.chooser.contest(record), maxShown);
  const listed = new Set(rows.map(([instance]) => instance));
  const gone: Standing[] =
    taken && !listed.has(taken.instance) ? [[taken.instance, taken.agent, taken.version, null, ""]] : [];
  const all = [
    ...gone,
    ...rows,
    ...unmatched(parts, record).filter(([instance]) => !listed.has(instance) && instance !== taken?.instance),
  ];
  return {
    strategy,
    atMs: BigInt(taken?.choice ? taken.startedAt : 0),
    candidates: all.slice(0, maxShown).map(([instance, agent, version, score, note, excluded]) => ({
      instance,
      agent,
      version,
      score: score ?? undefined,
      note,
      excluded,
      chosen: instance === taken?.instance,
    })),
    omitted: omitted + Math.max(0, all.length - maxShown),
  };
}

/** The live instances that never enter the contest. */
function unmatched({ roster }: SurveyParts, record: Task["record"]): Standing[] {
  const { capability, selector = {} } = record;
  const seated = new Set(roster.current.match(record).seats.map(({ member }) => member));
  return roster.current.match({ capability }).known.flatMap(({ offering, members }) =>
    members
      .filter((member) => !seated.has(member))
      .map((member): Standing => {
        const { because } = exclusionOf(selector, { member, offering });
        return [member.instance, offering.agent, offering.version, null, because, true];
      }),
  );
}

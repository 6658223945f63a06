// A contest in few words, to be kept with the task that it decided or shown for one that waits.
import { quote } from "@agent-reach/protocol";
import { type Demand, describeDemand } from "../task/selector.ts";
import { isFree } from "./candidate.ts";
import { type Contest, type Entry, isExcluded, patienceFor, type Ranked } from "./contest.ts";
import { strategyOf } from "./strategies/all.ts";

/** A tuple, since each task that a contest decided stores some. */
export type Standing = [
  instance: string,
  agent: string,
  version: string,
  score: number | null,
  note: string,
  excluded?: true,
];

export interface Standings {
  strategy: string;
  /** The best first. */
  rows: Standing[];
  omitted: number;
}

const maxNoteLength = 200;
const maxNamed = 3;

export function standingsOf(contest: Contest, most: number): Standings {
  const ranking = contest.ranking();
  return {
    strategy: strategyOf(contest.terms.policy),
    rows: ranking.slice(0, most).map((ranked) => rowOf(contest, ranked)),
    omitted: Math.max(0, ranking.length - most),
  };
}

/** For the tasks that went to `entry`, which is then sure to be among the rows. They were taken before any pick. */
export function decidedFor(standings: Standings, contest: Contest, entry: Entry): Standings {
  const { instance } = entry.contestant;
  const rows = [...standings.rows];
  const found = rows.findIndex(([each]) => each === instance);
  const row = rows[found] ?? rowOf(contest, { entry, score: contest.judge.score(entry.contestant), trial: false });
  const note = entry.tried ? ["on trial", contest.judge.note(entry.contestant)].join("; ") : row[4];
  rows.splice(found, 1, [row[0], row[1], row[2], row[3], note]);
  return { ...standings, rows };
}

export function describeHold(entry: Entry): string {
  const { instance, offering } = entry.contestant;
  const until = isExcluded(entry) ? "" : `, so it gets the task only after a wait of ${patienceFor(entry)} ms`;
  return `instance ${instance} of ${quote(offering.agent)} ${entry.why ?? entry.doubt?.why}${until}`;
}

/** For a contest that excludes every instance, which only a filter does. */
export function explainExclusion({ entries }: Contest, demand: Demand): { message: string; nextStep: string } {
  const more = entries.length > maxNamed ? [`and ${entries.length - maxNamed} more`] : [];
  const facts = [...entries.slice(0, maxNamed).map(describeHold), ...more].join("; ");
  return {
    message: `no live instance of ${describeDemand(demand)} passes its policy's filter (${facts})`,
    nextStep: 'start an agent that does, or change the policy\'s "strategy" with "reach apply"',
  };
}

function rowOf({ judge }: Contest, { entry, score }: Ranked): Standing {
  const { contestant, why, doubt } = entry;
  const { instance, offering, away } = contestant;
  const { agent, version } = offering;
  if (isExcluded(entry)) return [instance, agent, version, null, `${why}`.slice(0, maxNoteLength), true];
  const patienceMs = patienceFor(entry);
  const remarks = [
    judge.note(contestant),
    away ?? (!isFree(contestant) && "no free slot"),
    patienceMs > 0 && `${why ?? doubt?.why} (a wait of ${patienceMs} ms first)`,
  ];
  const figure = score !== undefined && Number.isFinite(score) ? Number(score.toPrecision(3)) : null;
  return [instance, agent, version, figure, remarks.filter(Boolean).join("; ").slice(0, maxNoteLength)];
}

// One page's worth of the tasks that are not yet in history.
import type { Member, Range } from "@agent-reach/store";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Task } from "../task/record.ts";
import { bestLead, type Clues, everyTask, type Lead } from "./leads.ts";

/** A place in the order of tasks, which is by falling time of creation and then falling id. */
export interface Place {
  createdAt: number;
  id: string;
}

/** Matches from one source, which is known to have no others down to `horizon`, or at all if that is undefined. */
export interface Part {
  tasks: Task[];
  horizon: Place | undefined;
}

export interface Search {
  clues: Clues;
  fits(task: Task): boolean;
  after: Place | undefined;
  limit: number;
}

/** Tasks examined for one page, so that no filter makes a page slow; and the fewest that are read together. */
const maxScanned = 2000;
const minRead = 100;
/** However many indexes a lead has, a page gets this far in one of them. */
const minShare = 20;
const all = Number.MAX_SAFE_INTEGER;

export function compare(a: Place, b: Place): number {
  return b.createdAt - a.createdAt || (a.id < b.id ? 1 : a.id > b.id ? -1 : 0);
}

export async function scanStore(reader: Reader, search: Search): Promise<Part> {
  const { clues, limit } = search;
  if (!clues.traceId && !clues.rootId) {
    // Where most tasks match, or there are few, that is cheaper than to choose a lead.
    const newest = await follow(reader, everyTask, search, limit + minRead);
    if (!newest.horizon || newest.tasks.length >= limit) return newest;
  }
  return follow(reader, await bestLead(reader, clues), search, maxScanned);
}

async function follow(reader: Reader, lead: Lead, { fits, after, limit }: Search, most: number): Promise<Part> {
  const { places, horizon } = await placesOf(reader, lead, after, most);
  const tasks: Task[] = [];
  let scanned = 0;
  for (const step = Math.max(limit, minRead); scanned < places.length && tasks.length < limit; scanned += step) {
    const read = await Promise.all(places.slice(scanned, scanned + step).map(({ id }) => reader.task(id)));
    for (const task of read) if (task && isAfter(task.record, after) && fits(task)) tasks.push(task);
  }
  return { tasks, horizon: scanned < places.length ? places[scanned - 1] : horizon };
}

/** Up to `most` of the lead's tasks, in order. It has no others down to `horizon`. */
async function placesOf(
  reader: Reader,
  { ordered, unordered = [], ids = [] }: Lead,
  after: Place | undefined,
  most: number,
): Promise<{ places: Place[]; horizon: Place | undefined }> {
  const sizes = ordered.length > 1 ? await Promise.all(ordered.map((index) => reader.size(index))) : [];
  const share = Math.max(minShare, Math.ceil(most / (sizes.filter((size) => size > minShare).length || 1)));
  const older = (index: string): Range => ({ index, max: after && after.createdAt - 1, reverse: true, limit: share });
  const tied = after ? ordered.map((index) => ({ index, min: after.createdAt, max: after.createdAt, limit: all })) : [];
  // At one instant, so that a task which goes from one index to another is in one of them.
  const { ranges } = await reader.read({
    ranges: [...unordered.map((index) => ({ index, limit: all })), ...ordered.map(older), ...tied],
  });
  const unplaced = [
    ...ids,
    ...ranges
      .splice(0, unordered.length)
      .flat()
      .map(({ member }) => member),
  ];
  const placed = unplaced.map(async (id) => {
    const createdAt = await reader.score({ index: keys.tasks, member: id });
    return createdAt === undefined ? [] : [{ id, createdAt }];
  });
  const found = [...ranges.flat().map(placeOf), ...(await Promise.all(placed)).flat()];
  const ends = ranges.slice(0, ordered.length).flatMap((members) => members[share - 1] ?? []);
  const [end] = ends.map(placeOf).sort(compare);
  const places = [...new Map(found.map((place) => [place.id, place])).values()]
    .filter((place) => isAfter(place, after) && (!end || compare(place, end) <= 0))
    .sort(compare);
  return { places: places.slice(0, most), horizon: places.length > most ? places[most - 1] : end };
}

function placeOf({ member, score }: Member): Place {
  return { id: member, createdAt: score };
}

function isAfter(place: Place, after: Place | undefined): boolean {
  return !after || compare(place, after) > 0;
}

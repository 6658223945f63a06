// Where in the store to look for the tasks that a list wants, so that a backlog of others is not read.
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";
import { stateCodes } from "../task/message.ts";
import { holderOf, isFinal, type State } from "../task/record.ts";
import { usualRootOf } from "../task/trace-id.ts";
import { type Asker, parseAsker } from "./askers.ts";

/** What is true of every match. It only leads the search: each task that is found is still examined. */
export interface Clues {
  /** Any of them. */
  states: readonly State[];
  traceId?: string | undefined;
  rootId?: string | undefined;
  labels?: Readonly<Record<string, string>> | undefined;
  agent?: string | undefined;
  capability?: string | undefined;
  /** Holds for one of its askers, unless it has fallen back or is held by `holder`. */
  asked?: ((asker: Asker) => boolean) | undefined;
  holder?: string | undefined;
}

/** Together they have every match. */
export interface Lead {
  /** Indexes by time of creation. */
  ordered: string[];
  /** Indexes in another order, which are read whole. */
  unordered?: string[];
  ids?: string[];
}

export const allStates = Object.keys(stateCodes) as readonly State[];
export const everyTask: Lead = { ordered: [keys.tasks] };
/** The most members that are read in order to be sorted. */
const maxUnordered = 50_000;
/** A lead to this few tasks is not worth bettering. */
const fewTasks = 500;

/** The one with the fewest tasks. */
export async function bestLead(reader: Reader, clues: Clues): Promise<Lead> {
  let best = { lead: everyTask, cost: await reader.size(keys.tasks) };
  for await (const lead of leadsOf(reader, clues)) {
    const [ordered, unordered] = await Promise.all([sizeOf(reader, lead.ordered), sizeOf(reader, lead.unordered)]);
    const cost = ordered + 2 * unordered;
    if (unordered <= maxUnordered && cost < best.cost) best = { lead, cost };
    if (best.cost <= fewTasks) break;
  }
  return best.lead;
}

/** Those that are cheapest to find come first. */
async function* leadsOf(reader: Reader, clues: Clues): AsyncIterable<Lead> {
  const { states, traceId, rootId, labels = {}, agent, capability, asked, holder } = clues;
  if (rootId) yield { ordered: [keys.descendants(rootId)], ids: [rootId] };
  if (traceId) {
    const root = usualRootOf(traceId);
    yield { ordered: [keys.descendants(root), keys.traced(traceId)], ids: [root] };
  }
  for (const [name, value] of Object.entries(labels)) yield { ordered: [keys.labelled(name, value)] };

  const finals = states.filter(isFinal);
  const withFinals = (ordered: string[], unordered: string[] = []): Lead => ({
    ordered: [...ordered, ...finals.map(keys.lingering)],
    unordered: finals.length > 0 ? [...unordered, keys.archive] : unordered,
  });
  const isClaimed = states.some((state) => state === "assigned" || state === "running" || state === "suspended");
  const held = async (by?: string): Promise<string[]> => (isClaimed ? heldIndexes(reader, by) : []);
  const waiting = states.includes("waiting") ? [keys.waiting] : [];

  if (capability && finals.length < states.length) yield withFinals([keys.unfinished(capability)]);
  if (!states.includes("queued")) yield withFinals(waiting, await held(agent));
  if (agent) yield withFinals([keys.tried(agent)], await held(agent));
  const askers = await reader.range({ index: keys.askers, limit: maxUnordered });
  if (askers.length === maxUnordered) return;
  const wanted = askers
    .map(parseAsker)
    .filter((one) => (!capability || one.capability === capability) && (!asked || asked(one)));
  const capabilities = [...new Set(wanted.map((one) => one.capability))];
  const besides = holder ? await held(holder) : [];
  yield withFinals([...capabilities.map(keys.unfinished), keys.fallenBack], besides);
  if (states.includes("queued") && waiting.length === 0) {
    const listings = capabilities.map(keys.queues);
    const queues = await Promise.all(listings.map((index) => reader.range({ index, limit: maxUnordered })));
    const unordered = [...queues.flat().map(({ member }) => keys.queue(member)), ...(await held())];
    yield withFinals([keys.fallenBack], unordered);
  }
}

/** Given an agent, of its own instances alone, which one claim of each tells. */
async function heldIndexes(reader: Reader, agent: string | undefined): Promise<string[]> {
  const holders = await reader.range({ index: keys.holders, limit: Number.MAX_SAFE_INTEGER });
  const indexes = holders.map(({ member }) => keys.held(member));
  if (!agent) return indexes;
  const owned = indexes.map(async (index) => {
    const [first] = await reader.range({ index, limit: 1 });
    const claim = first && (await reader.task(first.member))?.claim;
    const holder = claim && holderOf(claim);
    const isOthers = holder && keys.held(holder.instance) === index && holder.agent !== agent;
    return first && !isOthers ? [index] : [];
  });
  return (await Promise.all(owned)).flat();
}

async function sizeOf(reader: Reader, indexes: string[] = []): Promise<number> {
  const sizes = await Promise.all(indexes.map((index) => reader.size(index)));
  return sizes.reduce((sum, size) => sum + size, 0);
}

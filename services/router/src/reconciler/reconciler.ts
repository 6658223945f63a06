// Finds and repairs what no commit of the router should ever leave: the marks of a bug, or of a store that lost keys.
import { priorities } from "@agent-reach/protocol";
import type { Member } from "@agent-reach/store";
import type { Controls } from "../controls/controls.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import { dropGoneAskers } from "../history/askers.ts";
import type { Lookup } from "../history/lookup.ts";
import { keys } from "../keys.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { capabilitiesInUse } from "../patrol/capabilities.ts";
import { type DutyParts, startDuty } from "../patrol/duty.ts";
import { advance, type Walk } from "../patrol/walk.ts";
import { releaseHolds } from "../rules/references/holds.ts";
import { has, Mender, type Repair } from "./repairs.ts";
import { findStrays, type Membership, memberships } from "./strays.ts";
import { mendTasks } from "./tasks.ts";

export interface ReconcilerParts extends DutyParts {
  ledger: Ledger;
  lookup: Lookup;
  roster: RosterFollower;
  controls: Controls;
}

type Visit = [index: string, visit: (page: Member[]) => Promise<void>];

/** Each walk looks at up to 5,000 entries in a round. */
const paging = { pageSize: 200, maxPages: 25 };
/** A stray further back only makes places in the queue read too high, and comes to the front as the queue moves. */
const queueFirsts = 10;
const maxHolders = 100_000;

const idsOf = (page: Member[]): string[] => page.map(({ member }) => member);

export function startReconciler(parts: ReconcilerParts): void {
  startDuty(parts, { name: "reconciling", periodMs: parts.scope.limits.reconcileMs }, async (cursors) => {
    const mender = new Mender(parts);
    const failures: unknown[] = [];
    for (const walk of await walksOf(parts, mender)) {
      await advance(parts, cursors, walk).catch((error) => failures.push(error));
    }
    // No repair: it shares the turn, since clean-up comes to a namespace only when something there is due.
    await releaseHolds(parts, cursors).catch((error) => failures.push(error));
    await mender.report();
    if (failures.length > 0) throw failures[0];
  });
}

/** Each has its own budget, so that a backlog of a million tasks does not put off the repair of a leaked place. */
async function walksOf(parts: ReconcilerParts, mender: Mender): Promise<Walk[]> {
  const { reader } = parts;
  const [capabilities, holders] = await Promise.all([
    capabilitiesInUse(parts),
    reader.range({ index: keys.holders, limit: maxHolders }),
  ]);
  const sweep = (of: Membership): Visit => [
    of.index,
    async (page) => {
      const entries = idsOf(page).map((id) => ({ id, of }));
      await mender.mend(await findStrays(reader, entries));
    },
  ];
  const slots = [...idsOf(holders).map(memberships.held), ...capabilities.map(memberships.places)].map(sweep);
  const queues = capabilities
    .map(keys.queues)
    .map((index): Visit => [index, (page) => mendQueues(parts, mender, index, idsOf(page))]);
  const counts = capabilities.flatMap((name) => [
    memberships.unfinished(name),
    ...priorities.map((priority) => memberships.bounded(name, priority)),
  ]);
  const others: Visit[] = [
    ...[...counts, memberships.archive()].map(sweep),
    [keys.unregistered, (page) => dropUnused(parts, idsOf(page))],
    [keys.askers, (page) => dropGoneAskers(parts, page, parts.scope.store.now())],
  ];
  return [
    { name: "slots", visits: new Map(slots), ...paging },
    { name: "queues", visits: new Map(queues), ...paging, pageSize: paging.pageSize / queueFirsts },
    { name: "tasks", visits: new Map([[keys.tasks, (page) => mendTasks(parts, mender, idsOf(page))]]), ...paging },
    { name: "counts", visits: new Map(others), ...paging },
  ];
}

async function mendQueues({ reader }: DutyParts, mender: Mender, index: string, queueIds: string[]): Promise<void> {
  const firsts = await Promise.all(queueIds.map((id) => reader.range({ index: keys.queue(id), limit: queueFirsts })));
  const entries = queueIds.flatMap((queueId, at) =>
    idsOf(firsts[at] ?? []).map((id) => ({ id, of: memberships.queue(queueId) })),
  );
  const unlisting = (queueId: string): Repair => ({
    kind: "listing",
    damage: `the empty queue ${queueId} was listed`,
    guards: [has({ index, member: queueId }), { on: "size", index: keys.queue(queueId), atMost: 0 }],
    writes: [{ op: "remove", index, members: [queueId] }],
  });
  const empty = queueIds.filter((_, at) => firsts[at]?.length === 0);
  await mender.mend([...(await findStrays(reader, entries)), ...empty.map(unlisting)]);
}

async function dropUnused({ committer }: DutyParts, unregistered: string[]): Promise<void> {
  await Promise.all(
    unregistered.map((name) =>
      committer.commit({
        guards: [{ on: "size", index: keys.unfinished(name), atMost: 0 }],
        writes: [{ op: "remove", index: keys.unregistered, members: [name] }],
      }),
    ),
  );
}

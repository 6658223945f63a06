import { type Capability, type Instance, type InstanceFilter, InstanceSchema } from "@agent-reach/protocol/registry";
import { create } from "@bufbuild/protobuf";
import semver from "semver";
import type { ListedInstance } from "./directory.ts";
import { statusOf } from "./instance.ts";
import { byText, type Paging } from "./pages.ts";

export const instancePaging: Paging<ListedInstance> = {
  keyOf: ({ id, sealed }) => [sealed.card.name, id],
  order: [byText, byText],
  bytesOf: ({ sealed }) => sealed.bytes,
};

export function matches({ state, sealed: { card } }: ListedInstance, filter: InstanceFilter | undefined): boolean {
  if (!filter) return true;
  const { agent, capability, version, tags, statuses } = filter;
  const fits = (one: Capability): boolean =>
    one.name === capability && (version === "" || semver.satisfies(one.version, version));
  return (
    (agent === "" || agent === card.name) &&
    (capability === "" || card.capabilities.some(fits)) &&
    tags.every((tag) => card.tags.includes(tag)) &&
    (statuses.length === 0 || statuses.includes(statusOf(state)))
  );
}

export function toInstance({ id, state, sealed: { card } }: ListedInstance): Instance {
  const { active, host, pid, routerId, vitals } = state;
  const times = { attachedAtMs: BigInt(state.attachedAt), lastSeenAtMs: BigInt(state.lastSeenAt) };
  return create(InstanceSchema, { id, card, status: statusOf(state), active, host, pid, routerId, vitals, ...times });
}

/** What one watcher has been told. */
export class InstanceNews {
  readonly #filter: InstanceFilter | undefined;
  #matching = new Map<string, ListedInstance>();

  constructor(filter: InstanceFilter | undefined) {
    this.#filter = filter;
  }

  /** Those that match and are new or changed, and those that have just ceased to match. */
  since(instances: ListedInstance[], now: number): ListedInstance[] {
    const told = this.#matching;
    this.#matching = new Map(instances.filter((each) => matches(each, this.#filter)).map((each) => [each.id, each]));
    const news = instances.filter(({ id, state }) => {
      const earlier = told.get(id)?.state;
      told.delete(id);
      if (!earlier) return this.#matching.has(id);
      return earlier.cardId !== state.cardId || statusOf(earlier) !== statusOf(state);
    });
    // A watcher that was slow to read may find that an instance has both gone and been erased.
    for (const erased of told.values()) {
      if (erased.state.goneAt === undefined)
        news.push({ ...erased, state: { ...erased.state, active: 0, goneAt: now } });
    }
    return news;
  }
}

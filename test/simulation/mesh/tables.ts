// Stand-ins for the registry's classes that speak SQL. They keep their rows in what it is given as its database.
import { faded, newProfile } from "../../../services/registry/src/profiles/profile.ts";
import type { StoredProfile } from "../../../services/registry/src/profiles/profiles.ts";

export class Database {
  readonly cards = new Map<string, { sealed; at: number }>();
  /** The latest version of the configuration. */
  config: { id: string; json: string; version: number } | undefined;
  announced = 0;
  readonly profiles = new Map<string, StoredProfile>();

  ready(): boolean {
    return true;
  }
}

export const Catalog = {
  open: async ({ cards }: Database) => ({
    unlessAway: (work) => work(),
    remember: async (_namespace, sealed, at: number) => cards.set(sealed.id, { sealed, at }),
    offerings: async () =>
      [...cards.values()].flatMap(({ sealed: { id, card }, at }) =>
        card.capabilities.map(({ name, version }) => ({ capability: name, version, card_id: id, last_seen_at_ms: at })),
      ),
    cards: (_namespace, ids: string[]) => ids.map((id) => cards.get(id)?.sealed),
  }),
};

export const Versions = {
  open: async (database: Database) => ({
    lacking: async () => [],
    sealed: async () => database.config,
    ofNamespacesWith: async () => new Map(database.config ? [["default", database.config.version]] : []),
    async unannounced() {
      const version = database.config?.version ?? 0;
      return version > database.announced ? [{ namespace: "default", version }] : [];
    },
    async markAnnounced(_namespace, version: number) {
      database.announced = version;
    },
  }),
};

export const Profiles = {
  open: async ({ profiles }: Database, now: () => number, { profileHalfLifeMs }) => ({
    async update(_namespace, updates) {
      for (const { performer, change } of updates) {
        const { capability, agent, agentVersion } = performer;
        const id = [capability, agent, agentVersion].join("\n");
        const profile = change(faded(profiles.get(id)?.profile ?? newProfile(now()), now(), profileHalfLifeMs));
        profiles.set(id, { id, capability, agent, agentVersion, profile, updatedAt: now() });
      }
    },
    list: async (_namespace, { capabilities, since }) =>
      [...profiles.values()].filter(
        ({ capability, updatedAt }) => capabilities.includes(capability) && updatedAt >= since,
      ),
    removeOld: async () => {},
  }),
};

// Stand-ins for the registry's two classes that speak SQL. They keep their rows in what it is given as its database.

export class Database {
  readonly cards = new Map<string, { sealed; at: number }>();
  /** The latest version of the configuration. */
  config: { id: string; json: string; version: number } | undefined;
  announced = 0;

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

import { pause, ReachError } from "@agent-reach/protocol";
import { CleanUpService } from "@agent-reach/protocol/clean-up";
import { ContextService } from "@agent-reach/protocol/context";
import { route } from "@agent-reach/service-kit";

/** Stands in for the hub's entries. Each is due from the start, and has no parent or child. */
export class Entries {
  readonly stored = new Set<string>();
  /** How long the hub takes to answer once it has read an entry, and to get to a removal. */
  readonly delays = { readMs: (_id: string) => 0, removalMs: 0 };
  onListed = () => {};

  readonly routes = [
    route(ContextService, {
      getEntry: async ({ id }) => {
        if (!this.stored.has(id)) throw new ReachError("NOT_FOUND", `there is no entry ${id}`);
        await pause(this.delays.readMs(id));
        return { entry: { id } };
      },
    }),
    route(CleanUpService, {
      listDueNamespaces: async () => ({ namespaces: this.stored.size > 0 ? ["default"] : [] }),
      listDueEntries: async () => {
        this.onListed();
        return { entries: [...this.stored].map((id) => ({ id })) };
      },
      removeEntries: async ({ unusedIds }) => {
        await pause(this.delays.removalMs);
        return { removedIds: unusedIds.filter((id) => this.stored.delete(id)) };
      },
      listDueBlobs: async () => ({}),
    }),
  ];
}

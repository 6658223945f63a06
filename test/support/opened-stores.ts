import * as drivers from "@agent-reach/store";
import { vi } from "vitest";

/** Shows a test file each real store that its meshes open, before they use it. */
export function onStoreOpened(see: (store: drivers.Store) => void) {
  const { openMemoryStore, openRedisStore } = drivers;
  for (const [name, open] of Object.entries({ openMemoryStore, openRedisStore })) {
    vi.spyOn(drivers, name).mockImplementation(async (options) => {
      const store = await open(options);
      see(store);
      return store;
    });
  }
}

import * as buses from "@agent-reach/bus";
import * as stores from "@agent-reach/store";
import { vi } from "vitest";

function onOpened(drivers, names: string[], see) {
  for (const name of names) {
    const open = drivers[name];
    vi.spyOn(drivers, name).mockImplementation(async (options) => {
      const opened = await open(options);
      see(opened);
      return opened;
    });
  }
}

/** Shows a test file each real store that its meshes open, before they use it. */
export function onStoreOpened(see: (store: stores.Store) => void) {
  onOpened(stores, ["openMemoryStore", "openRedisStore"], see);
}

export function onBusOpened(see: (bus: buses.Bus) => void) {
  onOpened(buses, ["openMemoryBus", "openNatsBus"], see);
}

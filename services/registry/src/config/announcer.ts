import type { Loops } from "@agent-reach/service-kit";
import type { Revisions } from "../revisions.ts";
import type { Versions } from "./versions.ts";

/** It costs one query of an index that is nearly always empty, for any number of namespaces. */
const catchUpMs = 2000;

/**
 * Tells routers of new versions. A version is in the database and the revision that they watch is in the store, so a
 * crash or an outage can come between the two. Any replica then makes up for it.
 */
export class Announcer {
  readonly #versions: Versions;
  readonly #revisions: Revisions;

  constructor(versions: Versions, revisions: Revisions, loops: Loops) {
    this.#versions = versions;
    this.#revisions = revisions;
    loops.every("announcing configuration", catchUpMs, async () => {
      for (const { namespace, version } of await versions.unannounced()) await this.announce(namespace, version);
    });
  }

  async announce(namespace: string, version: number): Promise<void> {
    await this.#revisions.configChanged(namespace);
    await this.#versions.markAnnounced(namespace, version);
  }
}

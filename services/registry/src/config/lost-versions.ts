import type { Log, Loops } from "@agent-reach/service-kit";
import type { Parts } from "../parts.ts";
import type { Versions } from "./versions.ts";

/** It costs one query for any number of namespaces, and none while no namespace has a configuration. */
const lookMs = 5000;

/**
 * A failover or a restore can take a version out of the database, and nothing announces that. Routers would go on
 * with it until some agent happened to start, and those that started meanwhile would have another.
 */
export function watchForLostVersions(
  { directory, revisions }: Parts,
  versions: Versions,
  loops: Loops,
  log: Log,
): void {
  loops.every("looking for lost configuration", lookMs, async () => {
    const held = directory.configs();
    if (held.size === 0) return;
    for (const namespace of await versions.lacking(held)) {
      const lost = `version ${held.get(namespace)?.version} of the configuration is no longer in the database`;
      log.warn({ namespace }, `${lost}, so the latest that is there comes into force; apply it again`);
      await revisions.configChanged(namespace);
      await directory.view(namespace);
    }
  });
}

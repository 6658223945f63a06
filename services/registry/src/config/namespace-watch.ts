import { checkedResidentFor } from "@agent-reach/protocol";
import { ResidentWatchService } from "@agent-reach/protocol/resident";
import { type Route, route } from "@agent-reach/service-kit";
import type { Parts } from "../parts.ts";
import { wholeMesh } from "../revisions.ts";
import type { Versions } from "./versions.ts";

const maxNamed = 1000;

export function namespaceWatchRoute({ revisions, limits }: Parts, versions: Versions): Route {
  return route(ResidentWatchService, {
    async *watchNamespaces(request, { signal }) {
      const { kind } = checkedResidentFor(request.kind);
      let seen: string | undefined;
      let told = new Map<string, number>();
      for await (const revision of revisions.watch(wholeMesh, "config", limits.heartbeatMs, signal)) {
        const latest = revision === seen ? told : await versions.ofNamespacesWith(kind);
        const changed = [...latest.keys()].filter((namespace) => latest.get(namespace) !== told.get(namespace));
        [seen, told] = [revision, latest];
        do yield { namespaces: changed.splice(0, maxNamed) };
        while (changed.length > 0);
      }
    },
  });
}

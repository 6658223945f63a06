import { checkName, mayIn, type Principal, quote, ReachError, residentNamed } from "@agent-reach/protocol";
import { type InstanceFilter, RegistryService } from "@agent-reach/protocol/registry";
import { type Route, route } from "@agent-reach/service-kit";
import semver from "semver";
import { checkVersion } from "./card.ts";
import type { ListedInstance } from "./directory.ts";
import { InstanceNews, instancePaging, matches, toInstance } from "./instance-list.ts";
import { newestFirst, offeringPaging, offeringsOf } from "./offering-list.ts";
import { pageAfter, pagesOf } from "./pages.ts";
import type { Parts } from "./parts.ts";
import { visibleInstances, visibleOfferings } from "./sight.ts";

function checkFilter(filter: InstanceFilter | undefined): void {
  if (filter?.agent) checkName("the agent", filter.agent);
  if (filter?.capability) checkName("the capability", filter.capability);
  for (const tag of filter?.tags ?? []) checkName("a tag", tag);
  if (!filter?.version) return;
  checkName("the version", filter.version);
  if (filter.capability === "") throw new ReachError("INVALID_ARGUMENT", "a filter's version needs its capability");
  if (semver.validRange(filter.version) === null) {
    const message = `the version ${quote(filter.version)} is not a semver range, such as "^1.2"`;
    throw new ReachError("INVALID_ARGUMENT", message);
  }
}

export function registryRoute({ store, catalog, directory, revisions, limits }: Parts): Route {
  async function listed(principal: Principal): Promise<ListedInstance[]> {
    const { instances } = await directory.view(principal.namespace);
    const cutoff = store.now() - limits.goneInstanceMs;
    return visibleInstances(
      principal,
      instances.filter(({ state }) => (state.goneAt ?? Infinity) > cutoff),
    );
  }

  return route(RegistryService, {
    async listInstances({ filter, pageToken }, { principal }) {
      checkFilter(filter);
      const matching = (await listed(principal)).filter((instance) => matches(instance, filter));
      const { page, nextPageToken } = pageAfter(instancePaging, matching, pageToken);
      return { instances: page.map(toInstance), nextPageToken };
    },

    async *watchInstances({ filter }, { principal, signal }) {
      checkFilter(filter);
      const news = new InstanceNews(filter);
      let seen: string | undefined;
      let sentAt = -Infinity;
      for await (const revision of revisions.watch(principal.namespace, "status", limits.heartbeatMs, signal)) {
        const quiet = revision === seen;
        seen = revision;
        const pages = quiet ? [] : [...pagesOf(instancePaging, news.since(await listed(principal), store.now()))];
        // Changes that the filter hides must not hold heartbeats back.
        if (pages.length === 0 && (quiet || performance.now() - sentAt >= limits.heartbeatMs / 2)) pages.push([]);
        for (const page of pages) {
          yield { instances: page.map(toInstance) };
          sentAt = performance.now();
        }
      }
    },

    async listCapabilities({ name, pageToken }, { principal }) {
      if (name !== "") checkName("the capability", name);
      const { page, nextPageToken } = pageAfter(
        offeringPaging,
        visibleOfferings(principal, offeringsOf(await directory.view(principal.namespace), name), name),
        pageToken,
      );
      return { offerings: page, nextPageToken };
    },

    async forgetCapability({ name, version: given }, { principal }) {
      const { namespace, identity } = principal;
      checkName("the capability", name);
      const version = given && checkVersion("the version", given);
      const what = `capability ${quote(name)}${version && ` ${version}`}`;
      const offerings = offeringsOf(await directory.view(namespace), name);
      if (!offerings.every(({ agent }) => mayIn(principal, "admin", "agents", agent))) {
        const advice = "use a token that was made with --admin agents:AGENT for each agent that has offered it";
        throw new ReachError("PERMISSION_DENIED", `${quote(identity)} may not forget ${what}; ${advice}`);
      }
      const resident = residentNamed(offerings[0]?.agent ?? "");
      if (resident && offerings.every(({ agent }) => residentNamed(agent))) {
        const advice = 'remove it from its file, and run "reach apply --prune"';
        throw new ReachError("INVALID_ARGUMENT", `${what} is ${resident.aNoun}, known while it is declared; ${advice}`);
      }
      const live = offerings.find(
        ({ agent, capability, liveInstances }) =>
          !residentNamed(agent) && liveInstances > 0 && (version === "" || capability.version === version),
      );
      if (live) {
        throw new ReachError(
          "INVALID_ARGUMENT",
          `${what} is offered by a live instance of agent ${quote(live.agent)}; stop it first (see "reach agents")`,
        );
      }
      const versions = await catalog.forget(namespace, name, version);
      // Even if nothing was there: this may be the repeat of a call that failed between the two steps.
      await revisions.catalogChanged(namespace);
      if (versions.length === 0) throw new ReachError("NOT_FOUND", `${what} is not known; see "reach capabilities"`);
      return { versions: versions.sort(newestFirst) };
    },
  });
}

import { createHash } from "node:crypto";
import {
  checkPattern,
  frameBytes,
  maxMessageBytes,
  type Principal,
  pause,
  ReachError,
  splitBatch,
} from "@agent-reach/protocol";
import { type CallableFilter, CallableFilterSchema, CatalogService } from "@agent-reach/protocol/catalog";
import { type Capability, CapabilitySchema } from "@agent-reach/protocol/registry";
import { type Route, route } from "@agent-reach/service-kit";
import { create, toBinary } from "@bufbuild/protobuf";
import { tiesOf } from "../callers/detachment.ts";
import { authorityWithin } from "../rules/fences/authority.ts";
import type { Space } from "../space.ts";
import type { Spaces } from "../spaces.ts";
import { currentAttempt } from "../task/attempt.ts";
import { fencesBelow } from "../task/heritage.ts";
import { type Asker, callableIn } from "./callable.ts";
import { checkQuery, type Found, finderOf } from "./finding/finder.ts";

const maxPatterns = 256;
/** How often a watch looks whether the roster in memory is another. It also bounds what churn can cost. */
const glanceMs = 250;
/** It leaves a message room for the rest of the answer. */
const maxFoundBytes = maxMessageBytes - frameBytes;
const everything = create(CallableFilterSchema);

export function catalogRoute(spaces: Spaces): Route {
  return route(CatalogService, {
    async listCallable({ filter = everything, pageToken }, { principal }) {
      const space = spaces.of(principal);
      const list = await lister(space, principal, filter);
      // A token is the last name of its page, so a change between pages skips nothing else.
      const rest = list().filter(({ name }) => name > pageToken);
      const [page = []] = splitBatch(rest, (capability) => measure(capability).bytes, frameBytes);
      return { capabilities: page, nextPageToken: page.length < rest.length ? page.at(-1)?.name : "" };
    },

    async findCallable({ query, limit, filter = everything }, { principal }) {
      checkQuery(query);
      const space = spaces.of(principal);
      const list = await lister(space, principal, filter);
      return inOneMessage(await finderOf(space).find(query, limit, list()));
    },

    async *watchCallable({ filter = everything }, call) {
      const space = spaces.keptFor(call);
      const list = await lister(space, call.principal, filter);
      let [sent, sentAt, roster] = ["", Number.NEGATIVE_INFINITY, space.roster.current];
      for (; !call.signal.aborted; await pause(glanceMs, call.signal)) {
        const due = performance.now() - sentAt >= space.scope.limits.heartbeatMs;
        if (!due && roster === space.roster.current) continue;
        roster = space.roster.current;
        const digest = digestOf(list());
        if (!due && digest === sent) continue;
        [sent, sentAt] = [digest, performance.now()];
        yield { digest };
      }
    },
  });
}

/** Gives a function that lists from the roster as it then stands, which is no older than this call. */
async function lister(space: Space, principal: Principal, filter: CallableFilter): Promise<() => Capability[]> {
  for (const field of ["only", "except"] as const) checkPatterns(field, filter[field]);
  const [asker] = await Promise.all([askerOf(space, principal, filter.origin), space.roster.tryRefresh()]);
  const { store, limits } = space.scope;
  return () => callableIn(space.roster.current, asker, filter, store.now() - limits.leaseMs);
}

/** The best that fit. Or a few large schemas would fail every request that comes near them. */
function inOneMessage(found: Found): Found {
  const [matches = []] = splitBatch(found.matches, ({ capability }) => measure(capability).bytes, maxFoundBytes);
  if (matches.length === found.matches.length) return found;
  const cut = `only the best ${matches.length} of ${found.matches.length} matches are given, since their schemas and texts are so large`;
  return { ...found, matches, warning: found.warning ? `${found.warning}; ${cut}` : cut };
}

function checkPatterns(field: string, patterns: readonly string[]): void {
  if (patterns.length > maxPatterns) {
    const message = `"${field}" has ${patterns.length} patterns, and the limit is ${maxPatterns}`;
    throw new ReachError("TOO_LARGE", `${message}; use wildcards, as in "order.**"`);
  }
  for (const pattern of patterns) checkPattern(`in "${field}", the pattern`, pattern);
}

async function askerOf(space: Space, principal: Principal, origin: CallableFilter["origin"]): Promise<Asker> {
  const { attempt } = principal;
  if (attempt) {
    const { record, agent } = currentAttempt(attempt, await space.reader.task(attempt.taskId), principal);
    return { principal: await authorityWithin(record, agent, principal, space.scope), fences: fencesBelow(record) };
  }
  const ties = origin && (await tiesOf(origin, principal, space));
  return { principal, fences: ties?.fences };
}

const measures = new WeakMap<Capability, { bytes: number; digest: Buffer }>();

function measure(capability: Capability): { bytes: number; digest: Buffer } {
  let known = measures.get(capability);
  if (!known) {
    const encoded = toBinary(CapabilitySchema, capability);
    known = { bytes: encoded.length, digest: createHash("sha256").update(encoded).digest() };
    measures.set(capability, known);
  }
  return known;
}

function digestOf(capabilities: readonly Capability[]): string {
  const hash = createHash("sha256");
  for (const capability of capabilities) hash.update(measure(capability).digest);
  return hash.digest("base64url");
}

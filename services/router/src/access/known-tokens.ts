import { timingSafeEqual } from "node:crypto";
import {
  defaultNamespace,
  hashOf,
  type Limits,
  type Peer,
  ReachError,
  rightsOf,
  splitBatch,
  tokenIdOf,
} from "@agent-reach/protocol";
import {
  type LookUpTokensResponse_Found as Found,
  Token_State as State,
  TokenLookupService,
} from "@agent-reach/protocol/token";
import { type Bearer, type Loops, sharedRun } from "@agent-reach/service-kit";
import type { RouterOptions } from "../scope.ts";

interface Known {
  sha256: Uint8Array;
  bearer: Bearer;
  revoked: boolean;
  /** The id of the token that a rotation put in its place, or empty. */
  replacedBy: string;
  /** On this process's clock, as is `usedAt`. */
  expiresAt: number;
  usedAt: number;
  /** What ends each of its open calls. */
  calls: Set<(why: ReachError) => void>;
}

/** How soon a revocation or an expiry reaches an open call. */
const reviewMs = 1_000;
const forgetAfterMs = 10 * 60_000;
const maxLookedUp = 500;
const principal = { namespace: defaultNamespace, identity: "router" };

/**
 * The tokens that this replica's clients use. It asks the registry about each once, and about all of them whenever the
 * registry says that any has changed. So a call waits for nothing, and clients that are known go on working while the
 * registry is away. That word can be lost, so it also asks once a heartbeat, and every second while it could not come.
 */
export class KnownTokens {
  readonly #registry: Peer;
  readonly #limits: Limits;
  readonly #known = new Map<string, Known>();
  readonly #wanted = new Set<string>();
  /** One at a time, so that a flood of made-up tokens takes one connection of the registry's database. */
  readonly #lookUpWanted = sharedRun(() => {
    const ids = [...this.#wanted];
    this.#wanted.clear();
    return this.#lookUp(ids);
  });

  readonly #review = sharedRun(async () => {
    this.#reviewAt = performance.now() + this.#limits.heartbeatMs;
    await this.#lookUp([...this.#known].flatMap(([id, { revoked }]) => (revoked ? [] : id))).catch((error) => {
      this.#reviewAt = 0;
      throw error;
    });
  });
  #reviewAt = 0;
  /** Undefined while there is no watch. */
  #revision: string | undefined;

  constructor({ registry, limits, store }: Pick<RouterOptions, "registry" | "limits" | "store">, loops: Loops) {
    this.#registry = registry;
    this.#limits = limits;
    // Apart, so that a registry which hangs does not keep a token from expiring.
    loops.every("ending expired tokens", reviewMs, () => this.#sweep());
    loops.every("asking which tokens were revoked", reviewMs, async () => {
      if (this.#revision === undefined || !store.ready()) this.#reviewAt = 0;
      if (performance.now() >= this.#reviewAt) await this.#review();
    });
    loops.every("watching for revoked tokens", reviewMs, async () => {
      if (this.#known.size > 0) await this.#watch(loops.signal);
    });
  }

  readonly authenticate = async (token: string): Promise<Bearer> => {
    const id = tokenIdOf(token);
    const known = id === undefined ? undefined : await this.#find(id);
    if (!known || !timingSafeEqual(known.sha256, hashOf(token))) {
      throw new ReachError(
        "UNAUTHENTICATED",
        "this mesh does not know the token; check that it is whole, and is this mesh's",
      );
    }
    const ending = endingOf(known);
    if (ending) throw ending;
    return known.bearer;
  };

  /**
   * For work that goes on with a token's rights after its call has ended, or the token has expired. It counts as revoked
   * if one that replaced it is, since only that one is still listed. Undefined for one that the registry does not know.
   */
  async standingOf(tokenId: string): Promise<(Pick<Bearer, "identity" | "grant"> & { revoked: boolean }) | undefined> {
    const known = await this.#find(tokenId);
    let latest = known;
    while (latest?.replacedBy && !latest.revoked) latest = await this.#find(latest.replacedBy);
    return known && { identity: known.bearer.identity, grant: known.bearer.grant, revoked: latest?.revoked ?? true };
  }

  /** Whose it is, even if it has ended, provided that this replica has just been shown it. */
  ownerOf(token: string): Bearer | undefined {
    const known = this.#known.get(tokenIdOf(token) ?? "");
    return known && timingSafeEqual(known.sha256, hashOf(token)) ? known.bearer : undefined;
  }

  async #watch(signal: AbortSignal): Promise<void> {
    const revisions = this.#registry.stream(TokenLookupService.method.watchTokens, {}, { principal, signal });
    try {
      for await (const { revision } of revisions) {
        if (revision === this.#revision) continue;
        this.#revision = revision;
        // The loop tries again, and reports it.
        this.#review().catch(() => {});
      }
    } finally {
      this.#revision = undefined;
    }
  }

  async #find(id: string): Promise<Known | undefined> {
    if (!this.#known.has(id)) {
      this.#wanted.add(id);
      await this.#lookUpWanted();
    }
    const known = this.#known.get(id);
    if (known) known.usedAt = performance.now();
    return known;
  }

  async #lookUp(wanted: string[]): Promise<void> {
    const options = { principal, timeoutMs: this.#limits.requestTimeoutMs };
    for (const ids of splitBatch(wanted, () => 0, 1, maxLookedUp)) {
      const { found } = await this.#registry.unary(TokenLookupService.method.lookUpTokens, { ids }, options);
      const missing = new Set(ids);
      for (const one of found) missing.delete(this.#learn(one));
      // As after a restore of the database from before the token was made.
      for (const id of missing) {
        const known = this.#known.get(id);
        if (known) known.revoked = true;
      }
    }
    if (wanted.length > 0) this.#sweep();
  }

  #learn({ token, sha256, expiresInMs }: Found): string {
    const { id, namespace, identity, rights, state, replacedBy } = token as NonNullable<Found["token"]>;
    const now = performance.now();
    let known = this.#known.get(id);
    if (!known) {
      const calls: Known["calls"] = new Set();
      const watch: Bearer["watch"] = (end) => {
        calls.add(end);
        return () => void calls.delete(end);
      };
      const bearer = { namespace, identity, grant: { tokenId: id, rights: rightsOf(rights) }, watch };
      known = { sha256, bearer, revoked: false, replacedBy, expiresAt: Number.POSITIVE_INFINITY, usedAt: now, calls };
      this.#known.set(id, known);
      // The word of its revocation may have overtaken this answer.
      this.#reviewAt = 0;
    }
    // None is ever undone, so an answer that was overtaken does no harm.
    known.replacedBy ||= replacedBy;
    known.revoked ||= state === State.REVOKED;
    if (expiresInMs !== undefined) known.expiresAt = Math.min(known.expiresAt, now + Number(expiresInMs));
    return id;
  }

  #sweep(): void {
    const now = performance.now();
    for (const [id, known] of this.#known) {
      if (known.calls.size === 0) {
        if (now - known.usedAt > forgetAfterMs) this.#known.delete(id);
        continue;
      }
      known.usedAt = now;
      const ending = endingOf(known);
      if (ending) for (const end of known.calls) end(ending);
    }
  }
}

function endingOf({ revoked, expiresAt, bearer }: Known): ReachError | undefined {
  if (!revoked && performance.now() < expiresAt) return undefined;
  const token = `the token ${bearer.grant.tokenId} of ${JSON.stringify(bearer.identity)}`;
  return new ReachError("UNAUTHENTICATED", `${token} ${revoked ? "was revoked" : "has expired"}; ask for a new one`);
}

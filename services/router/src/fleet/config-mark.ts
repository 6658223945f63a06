import { ReachError } from "@agent-reach/protocol";
import { sharedRun } from "@agent-reach/service-kit";
import type { Guard, Write } from "@agent-reach/store";
import { keys } from "../keys.ts";
import type { Scope } from "../scope.ts";

interface Follower {
  readonly configVersion: number;
  refresh(): Promise<unknown>;
  /** The latest version in the registry's database, past any cache. */
  storedVersion(): Promise<number>;
}

/** The registry tells each replica within a second, so this need only outlast a short outage of it. */
const markMs = 10 * 60_000;

/**
 * A record whose version is that of the configuration that was last applied. A commit that is guarded by it cannot come
 * from a replica that has yet to hear of an apply which has returned, and costs no call of its own to make sure.
 */
export class ConfigMark {
  /** For after a guard has failed. It throws while the configuration that was applied cannot be read. */
  readonly catchUp: () => Promise<void> = sharedRun(() => this.#catchUp());
  readonly #scope: Pick<Scope, "store" | "namespace">;
  readonly #follower: Follower;
  #seen = 0;

  constructor(scope: Pick<Scope, "store" | "namespace">, follower: Follower) {
    this.#scope = scope;
    this.#follower = follower;
  }

  get guard(): Guard {
    return { on: "version", key: keys.configMark, version: this.#seen };
  }

  /** Applies may race, so it never lowers the mark. */
  async raise(version: number): Promise<void> {
    const { store, namespace } = this.#scope;
    const key = keys.configMark;
    for (let stored = await this.#read(); stored < version; stored = await this.#read()) {
      const guards: Guard[] = [{ on: "version", key, version: stored }];
      await store.commit(namespace, [{ guards, writes: [{ op: "put", key, version, value: "", ttlMs: markMs }] }]);
    }
  }

  async #catchUp(): Promise<void> {
    const version = await this.#read();
    if (this.#follower.configVersion < version) await this.#follower.refresh();
    if (this.#follower.configVersion < version) {
      const stored = await this.#follower.storedVersion();
      if (stored < version) return this.#lower(version, stored);
      throw new ReachError("UNAVAILABLE", `this router could not read version ${version} of the configuration yet`);
    }
    this.#seen = version;
  }

  /** A version is stored before it is marked, so the database has lost it: in a failover, or by a restore. */
  async #lower(marked: number, version: number): Promise<void> {
    const key = keys.configMark;
    const write: Write =
      version === 0 ? { op: "delete", keys: [key] } : { op: "put", key, version, value: "", ttlMs: markMs };
    const guards: Guard[] = [{ on: "version", key, version: marked }];
    await this.#scope.store.commit(this.#scope.namespace, [{ guards, writes: [write] }]);
    await this.#catchUp();
  }

  async #read(): Promise<number> {
    const { records } = await this.#scope.store.read(this.#scope.namespace, { records: [keys.configMark] });
    return records[0]?.version ?? 0;
  }
}

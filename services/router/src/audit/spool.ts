import { defaultNamespace, frameBytes, splitBatch } from "@agent-reach/protocol";
import { AuditStoreService, type StoredLine, StoredLineSchema } from "@agent-reach/protocol/audit";
import { sharedRun } from "@agent-reach/service-kit";
import { maxTransactions, type Transaction } from "@agent-reach/store";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { checkFormat } from "../format.ts";
import { directory } from "../keys.ts";
import type { RouterOptions } from "../scope.ts";
import type { Written } from "./line.ts";

const format = 1;
const index = "audit";
const keyOf = (id: string): string => `audit:${id}`;
const principal = { namespace: defaultNamespace, identity: "router" };

/**
 * The lines of every namespace that wait in the store for the hub. Any replica moves them on, so they outlast both an
 * outage of the hub and the replica that wrote them.
 */
export class Spool {
  readonly #options: RouterOptions;
  #idleUntil = 0;
  /** Moves all that was put before this call. */
  readonly drain = sharedRun(() => this.#drain());

  constructor(options: RouterOptions) {
    this.#options = options;
  }

  /** With none of its own to move, a replica looks only once a heartbeat, for those of one that has died. */
  async drainIfDue(): Promise<void> {
    if (performance.now() < this.#idleUntil) return;
    this.#idleUntil = performance.now() + this.#options.limits.heartbeatMs;
    await this.drain().catch((error) => {
      this.#idleUntil = 0;
      throw error;
    });
  }

  /** Gives those for which there was no room. Refusals get half of it, so that they cannot crowd out the acts. */
  async put(lines: readonly Written[]): Promise<Written[]> {
    const { store, limits } = this.#options;
    const transactions = lines.map(({ namespace, line }): Transaction => {
      const room = line.outcome === "succeeded" ? limits.maxSpooledAuditLines : limits.maxSpooledAuditLines >> 1;
      const bytes = toBinary(StoredLineSchema, create(StoredLineSchema, { namespace, line }));
      const value = JSON.stringify({ v: format, line: Buffer.from(bytes).toString("base64") });
      return {
        // Counts are few, and are what remains of the lines that found no room.
        guards: line.count > 0 ? [] : [{ on: "size", index, atMost: Math.max(room - 1, 0) }],
        writes: [
          { op: "put", key: keyOf(line.id), version: Number(line.count) + 1, value },
          { op: "add", index, member: line.id, score: store.now() },
        ],
      };
    });
    const results = await store.commit(directory.namespace, transactions);
    this.#idleUntil = 0;
    return lines.filter((_, at) => !results[at]?.applied);
  }

  async #drain(): Promise<void> {
    const { store, hub, limits } = this.#options;
    for (const max = store.now(); ; ) {
      const { ranges } = await store.read(directory.namespace, { ranges: [{ index, max, limit: maxTransactions }] });
      const ids = ranges.flat().map(({ member }) => member);
      if (ids.length === 0) return;
      const { records } = await store.read(directory.namespace, { records: ids.map(keyOf) });
      const values = records.flatMap((record) => record?.value ?? []);
      for (const batch of splitBatch(values, (value) => value.length, frameBytes)) {
        const options = { principal, timeoutMs: limits.requestTimeoutMs };
        await hub.unary(AuditStoreService.method.storeAuditLines, { lines: batch.map(parse) }, options);
      }
      // A count that has risen meanwhile stays.
      const removals = ids.map(
        (id, at): Transaction => ({
          guards: [{ on: "version", key: keyOf(id), version: records[at]?.version ?? 0 }],
          writes: [
            { op: "delete", keys: [keyOf(id)] },
            { op: "remove", index, members: [id] },
          ],
        }),
      );
      await store.commit(directory.namespace, removals);
      if (ids.length < maxTransactions) return;
    }
  }
}

function parse(value: string): StoredLine {
  const { v, line } = JSON.parse(value) as { v: number; line: string };
  checkFormat("a line of the audit log", v, format);
  return fromBinary(StoredLineSchema, Buffer.from(line, "base64"));
}

import { frameBytes, splitBatch } from "@agent-reach/protocol";
import { type ArchivedTask, HistoryService } from "@agent-reach/protocol/history";
import type { Write } from "@agent-reach/store";
import { governingCapability } from "../access/task-rights.ts";
import { keys } from "../keys.ts";
import type { Committer } from "../ledger/committer.ts";
import type { Reader } from "../ledger/reader.ts";
import { advanceKeyOf } from "../rules/steps/advance.ts";
import type { Scope } from "../scope.ts";
import { listingsOf } from "../task/listings.ts";
import { stateCodes } from "../task/message.ts";
import { agentOf, ownerOf, type Task } from "../task/record.ts";
import { formatRecord, stub } from "../task/record-text.ts";

interface Final {
  task: Task;
  /** The record as JSON. */
  text: string;
  output: string | undefined;
}

/** All that moving a task needs, which is far less than its record takes in memory. */
interface Parcel {
  archived: ArchivedTask;
  bytes: number;
  version: number;
  listings: string[];
  advanceKey: string | undefined;
}

/** One whose payloads are yet to be read stays as it is. */
type Cargo = Parcel | Final;

const flushMs = 100;
/** Batches in flight. One alone waits its turn at the hub, Postgres and Redis, and falls behind a busy router. */
const lanes = 3;
const sweepMs = 1000;
/** Until then a task is left to the replica that ended it, which needs no reads to archive it. */
const ownerMs = 5000;
const maxBatchTasks = 1000;
const maxGatheredBytes = 32 * 1024 * 1024;
const fieldBytes = 256;

/** Moves final tasks to the hub's history, off their path. The `archive` index is the truth; memory only saves reads. */
export class Archiver {
  /** Final tasks that await the hub, as last counted. */
  backlog = 0;
  readonly #scope: Scope;
  readonly #reader: Reader;
  readonly #committer: Committer;
  #gathered: Cargo[] = [];
  #gatheredBytes = 0;
  #sweptAt = 0;
  /** Until a batch goes through, or none is left: a turn with nothing to move is no recovery. */
  #hubFailure: unknown;

  constructor(scope: Scope, { reader, committer }: { reader: Reader; committer: Committer }) {
    this.#scope = scope;
    this.#reader = reader;
    this.#committer = committer;
  }

  start(): void {
    this.#scope.loops.every("moving final tasks to history", flushMs, async () => {
      const gathered = this.#gathered;
      this.#gathered = [];
      this.#gatheredBytes = 0;
      try {
        await this.#archive(gathered);
      } finally {
        if (performance.now() - this.#sweptAt >= sweepMs) await this.#sweep();
      }
      if (this.#hubFailure) throw this.#hubFailure;
    });
  }

  add(final: Final): void {
    if (this.#gatheredBytes > maxGatheredBytes) return;
    const cargo = isWhole(final) ? parcelOf(final) : final;
    this.#gathered.push(cargo);
    this.#gatheredBytes += bytesOf(cargo);
  }

  /** Archives what its owner did not, for about as long as one sweep is apart from the next. */
  async #sweep(): Promise<void> {
    const { store, loops } = this.#scope;
    for (const until = performance.now() + sweepMs; performance.now() < until && !loops.signal.aborted; ) {
      const { sizes, ranges } = await this.#reader.read({
        sizes: [keys.archive],
        ranges: [{ index: keys.archive, max: store.now() - ownerMs, limit: maxBatchTasks }],
      });
      this.backlog = sizes[0] ?? 0;
      if (this.backlog === 0) this.#hubFailure = undefined;
      const ids = (ranges[0] ?? []).map(({ member }) => member);
      if (ids.length < maxBatchTasks) this.#sweptAt = performance.now();
      const tasks = await Promise.all(ids.map((id) => this.#reader.task(id)));
      await this.#archive(
        tasks.flatMap((task) => (task ? [{ task, text: formatRecord(task.record), output: undefined }] : [])),
      );
      if (ids.length < maxBatchTasks) return;
    }
  }

  async #archive(cargo: Cargo[]): Promise<void> {
    const batches = splitBatch(cargo, bytesOf, frameBytes, maxBatchTasks);
    // The lanes share the generator, so one that fails ends it for all.
    const lane = async (): Promise<void> => {
      for (const batch of batches) if (!this.#scope.loops.signal.aborted) await this.#move(batch);
    };
    const ends = await Promise.allSettled(Array.from({ length: lanes }, lane));
    const failed = ends.find((end) => end.status === "rejected");
    if (failed) throw failed.reason;
  }

  async #move(batch: Cargo[]): Promise<void> {
    const { hub, callOptions } = this.#scope;
    const parcels = batch.every(isParcel)
      ? batch
      : (await Promise.all(batch.map((cargo) => (isParcel(cargo) ? cargo : this.#complete(cargo))))).flat();
    const tasks = parcels.map(({ archived }) => archived);
    try {
      await hub.unary(HistoryService.method.archiveTasks, { tasks }, callOptions);
      this.#hubFailure = undefined;
    } catch (error) {
      this.#hubFailure = error;
      throw error;
    }
    await this.#committer.commit({ guards: [], writes: this.#removal(parcels) });
  }

  /** It gives none if a payload is gone, as another replica has archived the task meanwhile. */
  async #complete({ task, text, output }: Final): Promise<Parcel | []> {
    const [input, read] = await Promise.all([
      task.input ?? this.#reader.input(task.record),
      output ?? this.#reader.output(task.record),
    ]);
    const final = { task: { ...task, input }, text, output: read };
    return isWhole(final) ? parcelOf(final) : [];
  }

  #removal(parcels: Parcel[]): Write[] {
    const writes: Write[] = [];
    const payloads: string[] = [];
    const members = new Map<string, string[]>([[keys.archive, parcels.map(({ archived }) => archived.id)]]);
    for (const { archived, version, listings, advanceKey } of parcels) {
      const { id } = archived;
      writes.push({
        op: "put",
        key: keys.task(id),
        version: version + 1,
        value: stub,
        ttlMs: this.#scope.limits.idRetentionMs,
      });
      payloads.push(keys.input(id), keys.output(id));
      if (advanceKey) payloads.push(advanceKey);
      for (const index of listings) members.get(index)?.push(id) ?? members.set(index, [id]);
    }
    writes.push({ op: "delete", keys: payloads });
    for (const [index, ids] of members) writes.push({ op: "remove", index, members: ids });
    return writes;
  }
}

function isWhole({ task, output }: Final): boolean {
  return task.input !== undefined && (output !== undefined || task.record.outputLength === undefined);
}

function isParcel(cargo: Cargo): cargo is Parcel {
  return "archived" in cargo;
}

function parcelOf(final: Final): Parcel {
  const { record, version } = final.task;
  const [listings, advanceKey] = [listingsOf(record), advanceKeyOf(record)];
  return { archived: archivedTask(final), bytes: bytesOf(final), version, listings, advanceKey };
}

/** Labels and the ids of blobs go twice: in the record, and beside it. */
function bytesOf(cargo: Cargo): number {
  if (isParcel(cargo)) return cargo.bytes;
  const { inputLength, outputLength = 0, labels, blobIds } = cargo.task.record;
  return inputLength + outputLength + (labels || blobIds ? 2 : 1) * cargo.text.length + fieldBytes;
}

function archivedTask({ task, text, output }: Final): ArchivedTask {
  const { record } = task;
  return {
    $typeName: "agentreach.history.v1.ArchivedTask",
    id: record.id,
    capability: record.capability,
    state: stateCodes[record.state],
    agent: agentOf(task) ?? "",
    owner: ownerOf(record),
    governedBy: governingCapability(record),
    caller: record.caller,
    tokenId: record.tokenId ?? "",
    labels: record.labels ?? {},
    traceId: record.traceId,
    rootId: record.rootId ?? "",
    createdAtMs: BigInt(record.createdAt),
    endedAtMs: BigInt(record.endedAt ?? 0),
    record: text,
    inputJson: task.input ?? "",
    outputJson: output ?? "",
    blobIds: record.blobIds ? [...record.blobIds] : [],
  };
}

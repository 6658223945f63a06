import { SortedIndex } from "./sorted-index.ts";
import type { Claim, CommitResult, Guard, Listing, Meter, Query, Snapshot, Take, Transaction, Write } from "./store.ts";

interface StoredRecord {
  version: number;
  value: string;
  expiresAt?: number | undefined;
}

/** One piece of a namespace, as a snapshot holds it. */
export type Item =
  | [kind: "record", key: string, record: StoredRecord]
  | [kind: "member", index: string, member: string, score: number]
  | [kind: "claim", id: string, claim: Claim]
  | [kind: "stamp", stamp: number];

/** About what an item adds to a snapshot besides its text. */
const itemWeight = 40;
const maxScore = Number.MAX_SAFE_INTEGER;

/** The twin of the Lua scripts. The same calls at the same times give the same state, which the journal relies on. */
export class MemoryNamespace {
  readonly #records = new Map<string, StoredRecord>();
  readonly #expiries = new SortedIndex();
  readonly #indexes = new Map<string, SortedIndex>();
  readonly #claims = new Map<string, Claim>();
  #stamp = 0;
  #weight = 0;

  /** Grows and shrinks with the size of a snapshot. */
  get weight(): number {
    return this.#weight;
  }

  read({ records = [], claims = [], sizes = [], ranges = [], scores = [], ranks = [] }: Query, now: number): Snapshot {
    return {
      records: records.map((key) => {
        const record = this.#record(key, now);
        return record && { version: record.version, value: record.value };
      }),
      claims: claims.map((id) => {
        const claim = this.#claims.get(id);
        return claim && { ...claim };
      }),
      sizes: sizes.map((index) => this.#size(index)),
      ranges: ranges.map((range) => this.#indexes.get(range.index)?.range(range) ?? []),
      scores: scores.map((listing) => this.#score(listing)),
      ranks: ranks.map(({ index, member }) => this.#indexes.get(index)?.rank(member)),
    };
  }

  apply({ guards, writes }: Transaction, now: number): CommitResult {
    const guard = guards.findIndex((each) => !this.#holds(each, now));
    if (guard >= 0) return { applied: false, guard };
    let take: Take | undefined;
    for (const write of writes) {
      if (write.op === "take") take = this.#take(write, now);
      else this.#write(write, now);
    }
    return take ? { applied: true, take } : { applied: true };
  }

  dropExpired(now: number): void {
    for (const { member } of this.#expiries.range({ max: now - 1, limit: Infinity })) this.#setRecord(member);
  }

  *items(): Generator<Item> {
    yield ["stamp", this.#stamp];
    for (const [key, record] of this.#records) yield ["record", key, record];
    for (const [id, claim] of this.#claims) yield ["claim", id, claim];
    for (const [name, index] of this.#indexes) {
      for (const { member, score } of index.members()) yield ["member", name, member, score];
    }
  }

  restore(item: Item): void {
    if (item[0] === "record") this.#setRecord(item[1], item[2]);
    else if (item[0] === "member") this.#add(item[1], item[2], item[3]);
    else if (item[0] === "claim") this.#setClaim(item[1], item[2]);
    else this.#stamp = item[1];
  }

  #holds(guard: Guard, now: number): boolean {
    if (guard.on === "version") return (this.#record(guard.key, now)?.version ?? 0) === guard.version;
    if (guard.on === "claim") return (this.#claims.get(guard.id)?.stamp ?? 0) === guard.stamp;
    if (guard.on === "member") return (this.#score(guard) !== undefined) === guard.present;
    if (guard.on === "score") {
      const { index, below } = guard;
      const bound = typeof below === "number" ? below : this.#score({ index, member: below.member });
      return (this.#score(guard) ?? 0) < (bound ?? Infinity);
    }
    const size = this.#size(guard.index);
    return "atMost" in guard ? size <= guard.atMost : size >= guard.atLeast;
  }

  #write(write: Exclude<Write, { op: "take" }>, now: number): void {
    switch (write.op) {
      case "put": {
        const { key, version, value, ttlMs } = write;
        this.#setRecord(key, { version, value, expiresAt: ttlMs === undefined ? undefined : now + ttlMs });
        break;
      }
      case "delete":
        for (const key of write.keys) {
          this.#setRecord(key);
          for (const { member } of this.#indexes.get(key)?.members() ?? []) this.#remove(key, member);
        }
        break;
      case "add":
        this.#add(write.index, write.member, write.score);
        break;
      case "raise":
        this.#add(write.index, write.member, Math.max(write.score, this.#score(write) ?? write.score));
        break;
      case "increment":
        this.#add(write.index, write.member, Math.min(maxScore, (this.#score(write) ?? 0) + write.by));
        break;
      case "append":
        this.#add(write.index, write.member, this.#nextStamp(now));
        break;
      case "extend":
        this.#add(
          write.index,
          write.member,
          Math.min(maxScore, Math.max(this.#score(write) ?? 0, now * 1000) + write.micros),
        );
        break;
      case "remove":
        for (const member of write.members) this.#remove(write.index, member);
        if (write.listing) this.#unlistIfEmpty(write.index, write.listing);
        break;
      case "unclaim":
        this.#setClaim(write.id);
        this.#remove(write.held, write.id);
    }
  }

  #take({ queue, count, held, holder, listing, meters = [] }: Extract<Write, { op: "take" }>, now: number): Take {
    const rooms = meters.map((meter) => this.#room(meter, now));
    const allowed = Math.min(count, ...rooms);
    const first = this.#indexes.get(queue)?.range({ limit: allowed }) ?? [];
    const taken = first.map(({ member: id, score }) => {
      const stamp = this.#nextStamp(now);
      this.#remove(queue, id);
      this.#add(held, id, stamp);
      this.#setClaim(id, { stamp, holder, at: now });
      for (const meter of meters) this.#charge(meter, id, stamp, now);
      return { id, score, stamp };
    });
    const take: Take = { taken, at: now, left: this.#size(queue) };
    this.#unlistIfEmpty(queue, listing);
    if (allowed < count && take.left > 0) {
      const meter = rooms.indexOf(allowed);
      take.stopped = { meter, until: this.#opening(meters[meter] as Meter) };
    }
    return take;
  }

  #room(meter: Meter, now: number): number {
    if (meter.kind === "bar") {
      const score = this.#score(meter);
      if (score === undefined) return Infinity;
      return score > (now + meter.slackMs) * 1000 ? 0 : (meter.trials?.count ?? Infinity);
    }
    if (meter.kind === "window") {
      const past = this.#indexes.get(meter.index)?.range({ max: (now - meter.windowMs) * 1000, limit: Infinity });
      for (const { member } of past ?? []) this.#remove(meter.index, member);
    }
    return Math.max(0, meter.atMost - this.#size(meter.index));
  }

  #charge(meter: Meter, id: string, stamp: number, now: number): void {
    if (meter.kind !== "bar") this.#add(meter.index, meter.kind === "places" ? id : `${stamp}`, stamp);
    else if (meter.trials && this.#score(meter) !== undefined) {
      this.#add(meter.index, meter.member, (now + meter.trials.everyMs) * 1000);
    }
  }

  #opening(meter: Meter): number {
    if (meter.kind === "places") return 0;
    if (meter.kind === "bar") return Math.ceil((this.#score(meter) ?? 0) / 1000) - meter.slackMs;
    const [oldest] = this.#indexes.get(meter.index)?.range({ limit: 1 }) ?? [];
    return Math.ceil((oldest?.score ?? 0) / 1000) + meter.windowMs;
  }

  #nextStamp(now: number): number {
    this.#stamp = Math.max(this.#stamp, now * 1000) + 1;
    return this.#stamp;
  }

  #score({ index, member }: Listing): number | undefined {
    return this.#indexes.get(index)?.score(member);
  }

  #record(key: string, now: number): StoredRecord | undefined {
    const record = this.#records.get(key);
    return (record?.expiresAt ?? now) < now ? undefined : record;
  }

  #setRecord(key: string, record?: StoredRecord): void {
    const earlier = this.#records.get(key);
    if (earlier) this.#weight -= itemWeight + key.length + earlier.value.length;
    if (record) {
      this.#weight += itemWeight + key.length + record.value.length;
      this.#records.set(key, record);
    } else this.#records.delete(key);
    if (record?.expiresAt !== undefined) this.#expiries.add(key, record.expiresAt);
    else if (earlier?.expiresAt !== undefined) this.#expiries.remove(key);
  }

  #setClaim(id: string, claim?: Claim): void {
    const earlier = this.#claims.get(id);
    if (earlier) this.#weight -= itemWeight + id.length + earlier.holder.length;
    if (claim) {
      this.#weight += itemWeight + id.length + claim.holder.length;
      this.#claims.set(id, claim);
    } else this.#claims.delete(id);
  }

  #size(index: string): number {
    return this.#indexes.get(index)?.size ?? 0;
  }

  #add(name: string, member: string, score: number): void {
    let index = this.#indexes.get(name);
    if (!index) {
      index = new SortedIndex();
      this.#indexes.set(name, index);
    }
    if (index.add(member, score)) this.#weight += itemWeight + name.length + member.length;
  }

  #remove(name: string, member: string): void {
    const index = this.#indexes.get(name);
    if (index?.remove(member)) this.#weight -= itemWeight + name.length + member.length;
    if (index?.size === 0) this.#indexes.delete(name);
  }

  #unlistIfEmpty(index: string, listing: Listing): void {
    if (this.#size(index) === 0) this.#remove(listing.index, listing.member);
  }
}

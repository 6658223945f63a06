import { claimsKey, headerOf, stampKey, userKey } from "./redis-layout.ts";
import { maxArguments } from "./redis-scripts.ts";
import { type Guard, type Listing, maxTransactions, type Transaction, type Write } from "./store.ts";

/** The script's arguments that come before the values. */
const fixedArguments = 4;

/** What to do, the key, terms that hold for every row, the column's number from 1, and then the cells of the rows. */
type Cells = [op: string, key: number, terms: unknown, number: number, ...rows: (string | number)[]];

/** Like guards or like writes, which the script makes with one command where it can. */
interface Column {
  cells: Cells;
  /** For each row, its transaction; for a guard, with its position there as the higher digits. */
  owners: number[];
}

/** A key, and what the group has done with it so far. */
class Use {
  readonly position: number;
  /** The last column that writes it. A row may join no earlier one. */
  written: Column | undefined;
  /** The members added or removed, or infinity if it has changed in some other way. */
  moves = 0;
  sizeGuards: Column | undefined;

  constructor(position: number) {
    this.position = position;
  }
}

/**
 * A call in the form that the commit script reads. Most of a commit's cost in Redis is in each command and in each step
 * of Lua, so transactions are merged here. They fall into groups, in which no guard depends on an earlier write. The
 * script checks all of a group's guards and then makes its writes, less the rows of transactions that were refused.
 *
 * Every submit both guards on an index's size and adds to it. So such a guard stays in the group, and says how far the
 * size can have moved; only if that could tip it does the script take the group one transaction at a time.
 */
export class Plan {
  readonly keys: string[];
  readonly values: string[] = [];
  readonly groups: [guards: Cells[], writes: Cells[]][] = [];
  /** By column. The script reads them only if a guard fails. */
  readonly owners: number[][] = [];
  hasOptional = false;
  readonly #prefix: string;
  readonly #uses = new Map<string, Use>();
  readonly #claims = new Use(2);
  /** Of each guard of the transaction in hand. */
  readonly #subjects: Use[] = [];
  #transaction = 0;
  #lastPut: { version: number; value: string } | undefined;

  // Of the current group.
  #guards: Cells[] = [];
  #writes: Cells[] = [];
  #used: Use[] = [];
  readonly #unclaimed = new Set<string>();
  /** The columns whose rows each name a key of their own, by their op or their terms. */
  readonly #shared = new Map<string, Column>();

  constructor(prefix: string, receiptKey: string) {
    this.#prefix = prefix;
    this.keys = [receiptKey, claimsKey(prefix), stampKey(prefix)];
    this.groups.push([this.#guards, this.#writes]);
  }

  append({ guards, writes, optional }: Transaction): void {
    const uses = this.#subjects;
    let depends = false;
    for (let at = 0; at < guards.length; at++) {
      uses[at] = this.#subjectOf(guards[at] as Guard);
      depends ||= this.#depends(guards[at] as Guard, uses[at] as Use);
    }
    if (depends) this.#beginGroup();
    let owner = this.#transaction;
    for (let at = 0; at < guards.length; at++, owner += maxTransactions) {
      this.#guard(guards[at] as Guard, uses[at] as Use).owners.push(owner);
    }
    if (optional) {
      this.#sharedGuard("room").owners.push(owner);
      this.hasOptional = true;
    }
    for (const write of writes) this.#write(write);
    this.#transaction++;
  }

  #subjectOf(guard: Guard): Use {
    return guard.on === "claim" ? this.#claims : this.#use(guard.on === "version" ? guard.key : guard.index);
  }

  #depends(guard: Guard, { written, moves }: Use): boolean {
    if (!written) return false;
    if (guard.on === "claim") return moves === Number.POSITIVE_INFINITY || this.#unclaimed.has(guard.id);
    return guard.on !== "size" || moves >= boundOf(guard);
  }

  #beginGroup(): void {
    for (const use of this.#used) Object.assign(use, { written: undefined, moves: 0, sizeGuards: undefined });
    [this.#guards, this.#writes, this.#used] = [[], [], []];
    this.#unclaimed.clear();
    this.#shared.clear();
    this.groups.push([this.#guards, this.#writes]);
  }

  /** Gives the column that has its row. */
  #guard(guard: Guard, use: Use): Column {
    const { position } = use;
    if (guard.on === "member") return this.#column(this.#guards, "member", position, [guard.member, guard.present]);
    if (guard.on === "score") {
      const { member, below } = guard;
      return typeof below === "number"
        ? this.#column(this.#guards, "below", position, [member, `${below}`])
        : this.#column(this.#guards, "belowOther", position, [member, below.member]);
    }
    if (guard.on === "claim") {
      const column = this.#sharedGuard("claim");
      column.cells.push(guard.id, `${guard.stamp} `);
      return column;
    }
    // An empty index does not exist.
    const absent = guard.on === "version" ? guard.version === 0 : "atMost" in guard && guard.atMost === 0;
    if (guard.on === "size" && !absent) return this.#sizeGuard(use, boundOf(guard), "atMost" in guard);
    const column =
      guard.on === "version" && !absent
        ? this.#sharedGuard("version", headerOf(guard.version))
        : this.#sharedGuard("absent");
    column.cells.push(position);
    return column;
  }

  #sizeGuard(use: Use, bound: number, within: boolean): Column {
    const terms = use.sizeGuards?.cells[2] as [bound: number, within: boolean, moves: number] | undefined;
    if (use.sizeGuards && terms?.[0] === bound && terms[1] === within) terms[2] = use.moves;
    else {
      this.#used.push(use);
      use.sizeGuards = this.#column(this.#guards, "size", use.position, [bound, within, use.moves]);
    }
    return use.sizeGuards;
  }

  #sharedGuard(op: string, terms = op): Column {
    let column = this.#shared.get(terms);
    if (!column || column.cells.length >= maxArguments) {
      column = this.#column(this.#guards, op, 0, terms);
      this.#shared.set(terms, column);
    }
    return column;
  }

  #write(write: Write): void {
    switch (write.op) {
      case "put": {
        const last = this.#lastPut;
        // Stubs come by the thousand, all alike. To compare longer values would copy them.
        const repeats = write.value.length < 64 && write.version === last?.version && write.value === last.value;
        if (!repeats) this.values.push(headerOf(write.version) + write.value);
        this.#lastPut = write;
        const use = this.#use(write.key);
        const cells = write.ttlMs ? this.#sharedRow(use, "SET", `${write.ttlMs}`) : this.#sharedRow(use, "MSET");
        cells.push(use.position, fixedArguments + this.values.length);
        break;
      }
      case "delete":
        for (const key of write.keys) {
          const use = this.#use(key);
          this.#sharedRow(use, "UNLINK").push(use.position);
        }
        break;
      case "add":
        if (write.score === 0) this.#list(this.#use(write.index), write.member);
        else this.#row(this.#use(write.index), "ZADD").push(`${write.score}`, write.member);
        break;
      case "remove": {
        const index = this.#use(write.index);
        for (const member of write.members) this.#row(index, "ZREM").push(member);
        if (write.listing) this.#unlistIfEmpty(index, write.listing);
        break;
      }
      case "unclaim":
        this.#unclaimed.add(write.id);
        this.#row(this.#claims, "HDEL").push(write.id);
        this.#row(this.#use(write.held), "ZREM").push(write.id);
        break;
      case "take": {
        const [queue, held] = [this.#use(write.queue), this.#use(write.held)];
        const charged = (write.meters ?? []).map(({ index }) => this.#use(index));
        const meters = charged.map(({ position }, at) => ({ ...write.meters?.[at], index: position }));
        const terms = [this.#transaction, write.count, held.position, write.holder, meters];
        this.#alone("take", terms, queue, held, this.#claims, ...charged);
        this.#unlistIfEmpty(queue, write.listing);
        break;
      }
      case "append":
        this.#alone("append", [write.member], this.#use(write.index));
        break;
      case "raise":
        this.#alone("raise", [write.member, `${write.score}`], this.#use(write.index));
        break;
      case "increment":
        this.#alone("increment", [write.member, write.by], this.#use(write.index));
        break;
      case "extend":
        this.#alone("extend", [write.member, write.micros], this.#use(write.index));
    }
  }

  /** Every submit lists its queue. The rows are empty, so the member is added once if any of them is left. */
  #list(use: Use, member: string): void {
    const { written } = use;
    const joins = written?.cells[0] === "list" && written.cells[2] === member;
    const column = joins ? written : this.#column(this.#writes, "list", use.position, member);
    this.#note(use, column, 1);
    column.owners.push(this.#transaction);
  }

  #unlistIfEmpty(index: Use, { index: listedIn, member }: Listing): void {
    const listing = this.#use(listedIn);
    this.#alone("unlist", [listing.position, member], index, listing);
  }

  /** Begins a row that adds or removes one member. */
  #row(use: Use, op: string): Cells {
    const { written } = use;
    const joins = written?.cells[0] === op && written.cells.length < maxArguments;
    const column = joins ? written : this.#column(this.#writes, op, use.position, 0);
    this.#note(use, column, 1);
    column.owners.push(this.#transaction);
    return column.cells;
  }

  #sharedRow(use: Use, op: string, terms = op): Cells {
    let column = this.#shared.get(terms);
    if (!column || column.cells.length >= maxArguments || column.cells[3] < (use.written?.cells[3] ?? 0)) {
      column = this.#column(this.#writes, op, 0, terms);
      this.#shared.set(terms, column);
    }
    this.#note(use, column, Number.POSITIVE_INFINITY);
    column.owners.push(this.#transaction);
    return column.cells;
  }

  /** A write that reads, and so keeps its place among all the writes of the keys that it names. */
  #alone(op: string, terms: unknown[], subject: Use, ...others: Use[]): void {
    const column = this.#column(this.#writes, op, subject.position, terms);
    for (const use of [subject, ...others]) this.#note(use, column, Number.POSITIVE_INFINITY);
    column.owners.push(this.#transaction);
  }

  #note(use: Use, column: Column, moves: number): void {
    if (!use.written) this.#used.push(use);
    use.written = column;
    use.moves += moves;
  }

  #column(among: Cells[], op: string, key: number, terms: unknown): Column {
    const owners: number[] = [];
    const cells: Cells = [op, key, terms, this.owners.push(owners)];
    among.push(cells);
    return { cells, owners };
  }

  #use(key: string): Use {
    let use = this.#uses.get(key);
    if (!use) {
      use = new Use(this.keys.push(userKey(this.#prefix, key)));
      this.#uses.set(key, use);
    }
    return use;
  }
}

/** The size that the index must be within, or else past. */
function boundOf(guard: Extract<Guard, { on: "size" }>): number {
  return Math.min("atMost" in guard ? guard.atMost : guard.atLeast - 1, Number.MAX_SAFE_INTEGER);
}

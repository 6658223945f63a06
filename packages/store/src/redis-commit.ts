import { claimsKey, headerOf, type ScriptCall, stampKey, userKey } from "./redis-layout.ts";
import { maxArguments, opcodes } from "./redis-scripts.ts";
import type { CommitResult, Guard, Listing, Take, Transaction, Write } from "./store.ts";

/** The arguments that come before the values. */
const fixedArguments = 5;

/** Writes a call in the form that the commit script reads. */
class Program {
  readonly steps: (number | string | boolean | [number, string, object[]] | number[] | string[])[] = [];
  readonly values: string[] = [];
  readonly guardedClaims: string[] = [];
  /** One command finds that none of them exists, which spares one for each. */
  readonly expectedAbsent: number[] = [];
  readonly keys: string[];
  hasOptional = false;
  readonly #positions = new Map<string, number>();
  readonly #prefix: string;
  #lastPut: { version: number; value: string } | undefined;
  #lastMember: string | undefined;

  constructor(prefix: string, receiptKey: string) {
    this.#prefix = prefix;
    this.keys = [receiptKey, claimsKey(prefix), stampKey(prefix)];
  }

  append({ guards, writes, optional }: Transaction): void {
    const start = this.steps.push(0) - 1;
    // The script may not have read the earlier transaction to its end.
    this.#lastMember = undefined;
    for (const guard of guards) this.#guard(guard);
    if (optional) {
      this.steps.push(opcodes.optional, 0, 0, 0);
      this.hasOptional = true;
    }
    for (const write of writes) this.#write(write);
    this.steps[start] = this.steps.length + 1;
  }

  #guard(guard: Guard): void {
    if (guard.on === "version" && guard.version === 0 && this.#expectAbsent(guard.key)) return;
    if (guard.on === "size" && "atMost" in guard && guard.atMost === 0 && this.#expectAbsent(guard.index)) return;
    if (guard.on === "version") {
      const header = guard.version === 0 ? "" : headerOf(guard.version);
      this.steps.push(opcodes.version, this.#key(guard.key), header, `${Math.max(0, header.length - 1)}`);
    } else if (guard.on === "claim") {
      this.guardedClaims.push(guard.id);
      this.steps.push(opcodes.claim, 0, this.#member(guard.id), `${guard.stamp}`);
    } else if (guard.on === "member") {
      this.steps.push(opcodes.member, this.#key(guard.index), guard.member, guard.present);
    } else if (guard.on === "score") {
      const { index, member, below } = guard;
      if (typeof below === "number") this.steps.push(opcodes.score, this.#key(index), member, `${below}`);
      else this.steps.push(opcodes.scoreOfOther, this.#key(index), member, below.member);
    } else {
      const bound = "atMost" in guard ? guard.atMost : guard.atLeast - 1;
      this.steps.push(
        opcodes.size,
        this.#key(guard.index),
        Math.min(bound, Number.MAX_SAFE_INTEGER),
        "atMost" in guard,
      );
    }
  }

  /** Only for a key that the call has not named yet, and so cannot have changed. An empty index does not exist. */
  #expectAbsent(key: string): boolean {
    const known = this.keys.length;
    const position = this.#key(key);
    if (position <= known || this.expectedAbsent.length === maxArguments) return false;
    this.expectedAbsent.push(position);
    this.steps.push(opcodes.absent, position, 0, 0);
    return true;
  }

  #write(write: Write): void {
    const { steps } = this;
    switch (write.op) {
      case "put": {
        const repeats = write.version === this.#lastPut?.version && write.value === this.#lastPut.value;
        if (!repeats) this.values.push(headerOf(write.version) + write.value);
        this.#lastPut = write;
        const value = fixedArguments + this.values.length;
        if (write.ttlMs === undefined) steps.push(opcodes.put, this.#key(write.key), value, 0);
        else steps.push(opcodes.putExpiring, this.#key(write.key), value, `${write.ttlMs}`);
        break;
      }
      case "add":
        steps.push(opcodes.add, this.#key(write.index), `${write.score}`, this.#member(write.member));
        break;
      case "raise":
        steps.push(opcodes.raise, this.#key(write.index), `${write.score}`, write.member);
        break;
      case "increment":
        steps.push(opcodes.increment, this.#key(write.index), write.member, `${write.by}`);
        break;
      case "append":
        steps.push(opcodes.append, this.#key(write.index), write.member, 0);
        break;
      case "extend":
        steps.push(opcodes.extend, this.#key(write.index), write.member, write.micros);
        break;
      case "delete":
        for (let from = 0; from < write.keys.length; from += maxArguments) {
          const positions = write.keys.slice(from, from + maxArguments).map((key) => this.#key(key));
          steps.push(opcodes.delete, 0, positions, 0);
        }
        break;
      case "remove": {
        const index = this.#key(write.index);
        const { members } = write;
        if (members.length === 1) steps.push(opcodes.remove, index, this.#member(members[0] as string), 0);
        else {
          for (let from = 0; from < members.length; from += maxArguments) {
            steps.push(opcodes.removeAll, index, members.slice(from, from + maxArguments), 0);
          }
        }
        if (write.listing) this.#unlistIfEmpty(index, write.listing);
        break;
      }
      case "take": {
        const queue = this.#key(write.queue);
        const meters = (write.meters ?? []).map((meter) => ({ ...meter, index: this.#key(meter.index) }));
        steps.push(opcodes.take, queue, write.count, [this.#key(write.held), write.holder, meters]);
        this.#unlistIfEmpty(queue, write.listing);
        break;
      }
      case "unclaim":
        steps.push(opcodes.unclaim, this.#key(write.held), this.#member(write.id), 0);
    }
  }

  #unlistIfEmpty(index: number, listing: Listing): void {
    this.steps.push(opcodes.unlistIfEmpty, index, this.#key(listing.index), listing.member);
  }

  /** False stands for the last one again. A task's id comes several times over, and Lua hashes every byte that it is given. */
  #member(member: string): string | false {
    if (member === this.#lastMember) return false;
    this.#lastMember = member;
    return member;
  }

  #key(key: string): number {
    let position = this.#positions.get(key);
    if (position === undefined) {
      position = this.keys.push(userKey(this.#prefix, key));
      this.#positions.set(key, position);
    }
    return position;
  }
}

export function encodeCommit(
  prefix: string,
  receiptKey: string,
  voidAfter: number,
  transactions: readonly Transaction[],
): ScriptCall {
  const program = new Program(prefix, receiptKey);
  for (const transaction of transactions) program.append(transaction);
  const { keys, hasOptional, guardedClaims, expectedAbsent, steps, values } = program;
  const lists = [guardedClaims, expectedAbsent, steps].map((list) => JSON.stringify(list));
  return { keys, args: [`${voidAfter}`, hasOptional ? "1" : "0"].concat(lists, values) };
}

/** The stamps are consecutive, and `popped` has ids and their scores in turn. */
type Taking = [left: number, stopped: false | [meter: number, until: string], firstStamp?: string, popped?: string[]];
/** A number is the guard that failed, or -1 for want of memory. */
type Outcome = [transaction: number, outcome: number | Taking];

export function decodeCommit(receipt: string, transactions: number): CommitResult[] {
  const [at, ...outcomes] = JSON.parse(receipt) as [string, ...Outcome[]];
  const results: CommitResult[] = [];
  for (let i = 0; i < transactions; i++) results.push({ applied: true });
  for (const [transaction, outcome] of outcomes) {
    if (typeof outcome === "number") {
      results[transaction] =
        outcome < 0 ? { applied: false, guard: -1, full: true } : { applied: false, guard: outcome };
      continue;
    }
    const [left, stopped, firstStamp, popped = []] = outcome;
    const first = Number(firstStamp);
    const taken = [];
    for (let i = 0; i < popped.length; i += 2) {
      taken.push({ id: popped[i] as string, score: Number(popped[i + 1]), stamp: first + i / 2 });
    }
    const take: Take = { taken, at: Number(at), left };
    if (stopped) take.stopped = { meter: stopped[0], until: Number(stopped[1]) };
    results[transaction] = { applied: true, take };
  }
  return results;
}

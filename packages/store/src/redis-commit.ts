import { claimsKey, headerOf, type ScriptCall, stampKey, userKey } from "./redis-layout.ts";
import { opcodes } from "./redis-scripts.ts";
import type { CommitResult, Guard, Listing, Transaction, Write } from "./store.ts";

/** The arguments that come before the values. */
const fixedArguments = 4;

/** Writes a call in the form that the commit script reads. */
class Program {
  readonly steps: (number | string | [number, string])[] = [];
  readonly values: string[] = [];
  readonly guardedClaims: string[] = [];
  readonly keys: string[];
  frees = false;
  readonly #positions = new Map<string, number>();
  readonly #prefix: string;

  constructor(prefix: string, receiptKey: string) {
    this.#prefix = prefix;
    this.keys = [receiptKey, claimsKey(prefix), stampKey(prefix)];
  }

  append({ guards, writes }: Transaction): void {
    const start = this.steps.push(0) - 1;
    for (const guard of guards) this.#guard(guard);
    for (const write of writes) this.#write(write);
    this.steps[start] = this.steps.length + 1;
  }

  #guard(guard: Guard): void {
    if (guard.on === "version") {
      const header = guard.version === 0 ? "" : headerOf(guard.version);
      this.steps.push(opcodes.version, this.#key(guard.key), header, `${Math.max(0, header.length - 1)}`);
    } else if (guard.on === "claim") {
      this.guardedClaims.push(guard.id);
      this.steps.push(opcodes.claim, 0, guard.id, `${guard.stamp}`);
    } else {
      this.steps.push(opcodes.size, this.#key(guard.index), Math.min(guard.atMost, Number.MAX_SAFE_INTEGER), 0);
    }
  }

  #write(write: Write): void {
    const { steps } = this;
    switch (write.op) {
      case "put": {
        const value = fixedArguments + this.values.push(headerOf(write.version) + write.value);
        if (write.ttlMs === undefined) steps.push(opcodes.put, this.#key(write.key), value, 0);
        else steps.push(opcodes.putExpiring, this.#key(write.key), value, `${write.ttlMs}`);
        return;
      }
      case "add":
        steps.push(opcodes.add, this.#key(write.index), `${write.score}`, write.member);
        return;
      case "delete":
        for (const key of write.keys) steps.push(opcodes.delete, this.#key(key), 0, 0);
        break;
      case "remove": {
        const index = this.#key(write.index);
        for (const member of write.members) steps.push(opcodes.remove, index, member, 0);
        if (write.listing) this.#unlistIfEmpty(index, write.listing);
        break;
      }
      case "take": {
        const queue = this.#key(write.queue);
        steps.push(opcodes.take, queue, `${write.count}`, [this.#key(write.held), write.holder]);
        this.#unlistIfEmpty(queue, write.listing);
        break;
      }
      case "unclaim":
        steps.push(opcodes.unclaim, this.#key(write.held), write.id, 0);
    }
    this.frees = true;
  }

  #unlistIfEmpty(index: number, listing: Listing): void {
    this.steps.push(opcodes.unlistIfEmpty, index, this.#key(listing.index), listing.member);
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
  const { keys, frees, guardedClaims, steps, values } = program;
  const fixed = [`${voidAfter}`, frees ? "1" : "0", JSON.stringify(guardedClaims), JSON.stringify(steps)];
  return { keys, args: fixed.concat(values) };
}

/** The guard that failed, or a take: what is left, the first of its consecutive stamps, and ids with their scores. */
type Outcome = [transaction: number, outcome: number | [left: number, firstStamp: string, popped?: string[]]];

export function decodeCommit(receipt: string, transactions: number): CommitResult[] {
  const [at, ...outcomes] = JSON.parse(receipt) as [string, ...Outcome[]];
  const results: CommitResult[] = [];
  for (let i = 0; i < transactions; i++) results.push({ applied: true });
  for (const [transaction, outcome] of outcomes) {
    if (typeof outcome === "number") {
      results[transaction] = { applied: false, guard: outcome };
      continue;
    }
    const [left, firstStamp, popped = []] = outcome;
    const first = Number(firstStamp);
    const taken = [];
    for (let i = 0; i < popped.length; i += 2) {
      taken.push({ id: popped[i] as string, score: Number(popped[i + 1]), stamp: first + i / 2 });
    }
    results[transaction] = { applied: true, take: { taken, at: Number(at), left } };
  }
  return results;
}

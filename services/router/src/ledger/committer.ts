import { oncePerTurn, splitBatch } from "@agent-reach/protocol";
import { type CommitResult, maxTransactions, type Transaction } from "@agent-reach/store";
import type { Scope } from "../scope.ts";

/** Keeps one call from blocking the store for long. */
const maxCallBytes = 4 * 1024 * 1024;

interface Pending {
  transaction: Transaction;
  resolve(result: CommitResult): void;
  reject(error: unknown): void;
}

/** Sends the transactions of one turn of the event loop as one call to the store, in order. */
export class Committer {
  /** Runs last in each turn, so that what it commits shares the call and sees the turn's other writes. */
  beforeFlush: () => void = () => {};
  /** Resolves once the latest call has been answered or has failed, which is after all earlier ones. */
  lastCall: Promise<void> = Promise.resolve();
  /** Whether the last call to end was one that failed. */
  failing = false;
  /** Transactions that have been sent, and that the store has yet to answer. */
  unanswered = 0;
  readonly #scope: Scope;
  #pending: Pending[] = [];
  #flushing = false;
  readonly #schedule = oncePerTurn(() => this.#flush());

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  commit(transaction: Transaction): Promise<CommitResult> {
    this.requestFlush();
    return new Promise((resolve, reject) => this.#pending.push({ transaction, resolve, reject }));
  }

  requestFlush(): void {
    if (!this.#flushing) this.#schedule();
  }

  #flush(): void {
    this.#flushing = true;
    this.beforeFlush();
    this.#flushing = false;
    const pending = this.#pending;
    this.#pending = [];
    for (const call of splitBatch(pending, bytesOf, maxCallBytes, maxTransactions)) {
      const transactions = call.map(({ transaction }) => transaction);
      this.unanswered += call.length;
      this.lastCall = this.#scope.store.commit(this.#scope.namespace, transactions).then(
        (results) => {
          this.unanswered -= call.length;
          for (const [index, { resolve }] of call.entries()) resolve(results[index] as CommitResult);
          this.failing = false;
        },
        (error) => {
          this.unanswered -= call.length;
          for (const { reject } of call) reject(error);
          this.failing = true;
        },
      );
    }
  }
}

function bytesOf({ transaction }: Pending): number {
  let bytes = 0;
  for (const write of transaction.writes) if (write.op === "put") bytes += write.value.length;
  return bytes;
}

import { ReachError } from "@agent-reach/protocol";
import { maxTransactions, type Transaction } from "./store.ts";

/** Refuses, before anything is written, a call that would fail halfway or that the drivers would read differently. */
export function checkTransactions(transactions: readonly Transaction[]): void {
  if (transactions.length > maxTransactions) {
    refuse(`holds ${transactions.length} transactions, and the limit is ${maxTransactions}`);
  }
  for (const { guards, writes } of transactions) {
    for (const guard of guards) {
      if (guard.on === "score" && typeof guard.below === "number")
        checkInteger("bound", guard.below, Number.MIN_SAFE_INTEGER);
    }
    let takes = 0;
    for (const write of writes) {
      if (write.op === "add" || write.op === "raise") checkInteger("score", write.score, Number.MIN_SAFE_INTEGER);
      else if (write.op === "increment") checkInteger("increment", write.by, 0);
      else if (write.op === "extend") checkInteger("micros", write.micros, 0);
      else if (write.op === "put") {
        checkInteger("version", write.version, 1);
        if (write.ttlMs !== undefined) checkInteger("ttlMs", write.ttlMs, 1);
      } else if (write.op === "take") {
        checkInteger("count", write.count, 0);
        for (const meter of write.meters ?? []) {
          if (meter.kind !== "bar") checkInteger("atMost", meter.atMost, 1);
          else if (meter.trials) checkInteger("count", meter.trials.count, 1);
        }
        if (++takes > 1) refuse("has two takes in one transaction");
      }
    }
  }
}

function checkInteger(what: string, value: number, min: number): void {
  if (!Number.isSafeInteger(value) || value < min) refuse(`has the ${what} ${value}, not a safe integer from ${min}`);
}

function refuse(fault: string): never {
  throw new ReachError("INTERNAL", `a commit to the store ${fault}`);
}

import { bucketCount, bucketOf, type TotalName, totalNames } from "@agent-reach/protocol";
import type { AttemptOutcome } from "../task/record.ts";

export class Histogram {
  /** By `bucketBoundsMs`, and not cumulative. */
  readonly counts = new Float64Array(bucketCount);
  count = 0;
  sumMs = 0;

  add(ms: number): void {
    (this.counts[bucketOf(ms)] as number)++;
    this.count++;
    this.sumMs += ms;
  }

  clear(): void {
    this.counts.fill(0);
    this.count = 0;
    this.sumMs = 0;
  }
}

/** What a `TotalsRow` is made from, and whose comments define it. */
export class Sums implements Record<TotalName, number> {
  submitted = 0;
  found = 0;
  unfound = 0;
  succeeded = 0;
  failed = 0;
  timedOut = 0;
  canceled = 0;
  attempts = 0;
  failedAttempts = 0;
  retries = 0;
  inputTokens = 0;
  outputTokens = 0;
  cost = 0;
  contextHits = 0;
  contextMisses = 0;
  readonly wait = new Histogram();
  readonly run = new Histogram();

  clear(): void {
    for (const name of totalNames) this[name] = 0;
    this.wait.clear();
    this.run.clear();
  }
}

/** Of one capability on one replica, since its process began. Reads of context have the empty capability. */
export class RunningSums extends Sums {
  readonly namespace: string;
  readonly capability: string;
  /** Unlike `attempts`, these include the hand-backs. */
  readonly outcomes: Record<AttemptOutcome, number> = {
    succeeded: 0,
    failed: 0,
    timed_out: 0,
    canceled: 0,
    lost: 0,
    released: 0,
    declined: 0,
    deferred: 0,
    parked: 0,
  };
  deadLetters = 0;
  /** Submits that made no task, by the reason of their error. */
  readonly refusals = new Map<string, number>();

  constructor(namespace: string, capability: string) {
    super();
    this.namespace = namespace;
    this.capability = capability;
  }
}

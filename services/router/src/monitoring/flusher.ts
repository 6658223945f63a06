import { defaultNamespace, frameBytes, messageOf, splitBatch } from "@agent-reach/protocol";
import { type TotalsChange, TotalsChangeSchema, TotalsStoreService } from "@agent-reach/protocol/totals";
import { Loops } from "@agent-reach/service-kit";
import { create } from "@bufbuild/protobuf";
import type { RouterOptions } from "../scope.ts";
import type { Histogram } from "./sums.ts";
import type { Edge, Tally } from "./tally.ts";

type Options = Pick<RouterOptions, "hub" | "store" | "limits" | "log">;

/** Past this many that await the hub, counts stay in the tally: none is lost, and they are dated when it is back. */
const maxUnsentChanges = 20_000;
/** Few enough that one statement does not hold up the embedded database. */
const maxBatchChanges = 250;
const stopPatienceMs = 1000;

/** Sends the context hub what one replica has counted. */
export class TotalsFlusher {
  readonly #options: Options;
  readonly #tally: Tally;
  readonly #replica: string;
  readonly #maxUnsent: number;
  readonly #loops: Loops;
  /** Oldest first. The first may have been applied, so it is sent again just as it was. */
  readonly #unsent: { sequence: bigint; changes: TotalsChange[] }[] = [];
  #sequence = 0n;
  #takenAt = 0;

  constructor(options: Options, tally: Tally, replica: string, maxUnsent = maxUnsentChanges) {
    this.#maxUnsent = maxUnsent;
    this.#options = options;
    this.#tally = tally;
    this.#replica = replica;
    this.#loops = new Loops(options.log);
    // Apart, so that counts keep their time while a call waits for a hub that hangs.
    this.#loops.every("gathering totals", options.limits.totalsFlushMs, () => this.#gather());
    this.#loops.every("sending totals to the hub", options.limits.totalsFlushMs, () =>
      this.#send(options.limits.requestTimeoutMs, this.#loops.signal),
    );
  }

  async stop(): Promise<void> {
    await this.#loops.stop();
    this.#take();
    await this.#send(stopPatienceMs, undefined).catch((error) =>
      this.#options.log.warn(`the latest totals did not reach the hub, and are lost: ${messageOf(error)}`),
    );
  }

  #gather(): void {
    const { store, limits } = this.#options;
    const waiting = this.#unsent.reduce((sum, { changes }) => sum + changes.length, 0);
    // While the hub is away, anything finer than its own step would only use up the room.
    if (waiting === 0 || (waiting < this.#maxUnsent && store.now() - this.#takenAt >= limits.totalsStepMs))
      this.#take();
  }

  #take(): void {
    const now = this.#options.store.now();
    this.#takenAt = now;
    const taken = this.#tally.takeChanges(now, (edge) => changeOf(edge, now));
    const ofNamespaces = taken.filter(({ namespace }) => namespace !== "");
    for (const changes of splitBatch(ofNamespaces, () => 0, frameBytes, maxBatchChanges)) {
      this.#unsent.push({ sequence: ++this.#sequence, changes });
    }
  }

  async #send(timeoutMs: number, signal: AbortSignal | undefined): Promise<void> {
    const options = { principal: { namespace: defaultNamespace, identity: "router" }, timeoutMs, signal };
    for (let batch = this.#unsent[0]; batch; batch = this.#unsent[0]) {
      await this.#options.hub.unary(TotalsStoreService.method.addTotals, { replica: this.#replica, ...batch }, options);
      this.#unsent.shift();
    }
  }
}

function changeOf({ namespace, capability, caller, agent, changes }: Edge, now: number): TotalsChange {
  // Usage is an agent's word, and one absurd report must not make a request that can never be sent.
  const bounded = (sum: number): number => Math.min(sum, Number.MAX_SAFE_INTEGER);
  return create(TotalsChangeSchema, {
    namespace,
    row: {
      atMs: BigInt(now),
      capability,
      caller,
      agent,
      submitted: BigInt(changes.submitted),
      found: BigInt(changes.found),
      unfound: BigInt(changes.unfound),
      succeeded: BigInt(changes.succeeded),
      failed: BigInt(changes.failed),
      timedOut: BigInt(changes.timedOut),
      canceled: BigInt(changes.canceled),
      attempts: BigInt(changes.attempts),
      failedAttempts: BigInt(changes.failedAttempts),
      retries: BigInt(changes.retries),
      usage: {
        inputTokens: BigInt(bounded(changes.inputTokens)),
        outputTokens: BigInt(bounded(changes.outputTokens)),
        cost: bounded(changes.cost),
      },
      contextHits: BigInt(changes.contextHits),
      contextMisses: BigInt(changes.contextMisses),
    },
    waitCounts: countsOf(changes.wait),
    runCounts: countsOf(changes.run),
  });
}

function countsOf({ counts }: Histogram): number[] {
  return Array.from(counts.subarray(0, counts.findLastIndex((count) => count > 0) + 1));
}

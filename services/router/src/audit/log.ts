import { messageOf, splitBatch } from "@agent-reach/protocol";
import { Loops, sharedRun } from "@agent-reach/service-kit";
import { maxTransactions } from "@agent-reach/store";
import type { RouterOptions } from "../scope.ts";
import { type Allowance, Folding, foldingPeriodMs } from "./folding.ts";
import { type Happening, type LineFields, lineOf, type Written } from "./line.ts";
import { Spool } from "./spool.ts";

const flushMs = 1000;
/** Lines that wait in memory for the store. */
const maxUnsent = 10_000;

/** Apart, so that strangers cannot use up what those with a token are allowed. */
const allowances = {
  known: { client: 100, namespace: 1000, total: 5000 },
  strangers: { client: 20, namespace: 50, total: 200 },
  /** For lines that found no room in memory or in the spool, which are all counted. */
  overflow: { client: 25, namespace: 100, total: 500 },
} satisfies Record<string, Allowance>;

/** One replica's end of the log of acts and refusals. A task's line is not written: it is made from its record. */
export class AuditLog {
  readonly #options: RouterOptions;
  readonly #loops: Loops;
  readonly #spool: Spool;
  readonly #foldings = new Map<Allowance, Folding>();
  readonly #unsent = new Set<Written>();
  readonly #unfinished = new Set<Promise<void>>();
  #period = 0;
  /** Resolves once the store has what was written before this call. */
  readonly flush = sharedRun(() => this.#flush());

  constructor(options: RouterOptions) {
    this.#options = options;
    this.#loops = new Loops(options.log);
    this.#spool = new Spool(options);
    this.#loops.every("storing audit lines", flushMs, this.flush);
    this.#loops.every("moving audit lines to the hub", flushMs, () => this.#spool.drainIfDue());
  }

  /** `describe` is asked only if it gets a line of its own, so one of a flood costs no more than its count. */
  write(happening: Happening, describe: () => LineFields | Promise<LineFields>): void {
    const now = this.#options.store.now();
    const folding = this.#foldingOf(happening.identity ? allowances.known : allowances.strangers);
    if (happening.outcome !== "succeeded" && !folding.hasRoomFor(happening)) {
      this.#unsent.add(folding.count(happening, now));
      return;
    }
    const finish = async (): Promise<void> => {
      let details: LineFields = {};
      try {
        details = await describe();
      } catch (error) {
        this.#options.log.warn(`an audit line of ${happening.act} lacks its details: ${messageOf(error)}`);
      }
      const line = lineOf(now - Number(details.latencyMs ?? 0), { ...happening, ...details });
      const written = { namespace: happening.namespace, line };
      if (this.#unsent.size < maxUnsent) this.#unsent.add(written);
      else this.#overflow(written);
      // The loop reports a failure, and tries again.
      this.flush().catch(() => {});
    };
    const finishing: Promise<void> = finish().finally(() => this.#unfinished.delete(finishing));
    this.#unfinished.add(finishing);
  }

  /** Resolves once the hub has all that this replica, and any that has flushed, wrote before this call. */
  async settle(): Promise<void> {
    await this.stored();
    await this.#spool.drain();
  }

  async stored(): Promise<void> {
    await Promise.all(this.#unfinished);
    await this.flush();
  }

  async stop(): Promise<void> {
    await this.#loops.stop();
    await this.stored().catch((error) =>
      this.#options.log.error(`${this.#unsent.size} audit line(s) could not be stored: ${messageOf(error)}`),
    );
  }

  #foldingOf(allowance: Allowance): Folding {
    const now = this.#options.store.now();
    // While the store is away a period goes on, or its counts would pile up in memory.
    if (now - this.#period >= foldingPeriodMs && this.#unsent.size < maxUnsent) {
      this.#foldings.clear();
      this.#period = now;
    }
    const folding = this.#foldings.get(allowance) ?? new Folding(allowance);
    this.#foldings.set(allowance, folding);
    return folding;
  }

  #overflow({ namespace, line }: Written): void {
    const happening = { ...line, namespace } as Happening;
    this.#unsent.add(this.#foldingOf(allowances.overflow).count(happening, this.#options.store.now()));
  }

  async #flush(): Promise<void> {
    for (const batch of splitBatch([...this.#unsent], () => 0, 1, maxTransactions)) {
      // Before the commit, so that a count which rises during it is sent again.
      for (const written of batch) this.#unsent.delete(written);
      try {
        for (const written of await this.#spool.put(batch)) this.#overflow(written);
      } catch (error) {
        for (const written of batch) this.#unsent.add(written);
        throw error;
      }
    }
  }
}

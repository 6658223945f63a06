import type { Attachment } from "../agents/attachment.ts";
import { isFree } from "../routing/candidate.ts";
import type { ChoiceContext } from "../rules/rule.ts";
import { isEligible } from "./choose.ts";
import { Rota } from "./rota.ts";
import type { Taker } from "./takers.ts";

/** For each instance, the crews that have found it full. */
const benchedIn = new WeakMap<Attachment, Crew[]>();

export const isOpen = ({ load, throttles }: Taker): boolean =>
  load.takesWork && !throttles.some(({ blocks }) => blocks);

/** The instance may have a free slot again. */
export function recall(attachment: Attachment): void {
  for (const crew of benchedIn.get(attachment)?.splice(0) ?? []) crew.restore(attachment);
}

/**
 * The takers of a queue that needs no contest. One that is found full is benched until it is recalled, so that a
 * fleet which is nearly all busy is not gone through for each slot that comes free.
 */
export class Crew {
  readonly #takers: Map<Attachment, Taker>;
  readonly #rota: Rota<Taker>;
  /** Of the benched, those that the queue may still have to stand in line for. */
  readonly #unqueued = new Set<Taker>();

  constructor(takers: readonly Taker[]) {
    this.#takers = new Map(takers.map((taker) => [taker.load, taker]));
    this.#rota = new Rota(takers);
  }

  has(attachment: Attachment): boolean {
    return this.#takers.has(attachment);
  }

  choose(context: ChoiceContext): Taker | undefined {
    return this.#rota.choose((taker) => {
      if (isFree(taker)) return isOpen(taker) && isEligible(taker, context) ? taker : "passed";
      this.#unqueued.add(taker);
      const crews = benchedIn.get(taker.load);
      if (crews) crews.push(this);
      else benchedIn.set(taker.load, [this]);
      return "benched";
    });
  }

  restore(attachment: Attachment): void {
    const taker = this.#takers.get(attachment) as Taker;
    this.#unqueued.delete(taker);
    this.#rota.add(taker);
  }

  /**
   * Has the queue wait for each taker; `join` gives whether slots are all that it can lack. Their line is only
   * served after the instance is recalled, so for such a benched taker it is joined once.
   */
  queueForEach(join: (taker: Taker) => boolean): void {
    for (const taker of this.#rota.items) join(taker);
    for (const taker of this.#unqueued) if (join(taker)) this.#unqueued.delete(taker);
  }
}

import { residentNamed } from "@agent-reach/protocol";
import type { Capability } from "@agent-reach/protocol/registry";
import { digestOfTexts, mapInTurns, textsOf } from "@agent-reach/service-kit/words";
import type { SealedCard } from "../card.ts";
import type { View } from "../directory.ts";
import { cardsInUse } from "../roster.ts";
import type { Model } from "./model.ts";
import { centreOf, type Vector } from "./vectors.ts";

/** Of one round of reading, embedding and storing. */
const capabilitiesPerRound = 32;
/** How long a capability rests that the model has failed on by itself: this at first, doubling up to the next. */
const firstRestMs = 1_000;
const maxRestMs = 10 * 60_000;

interface Wanted {
  digest: string;
  capability: Capability;
  /** After one, it goes to the model alone, so that a text which the model refuses holds up no other. */
  failures: number;
  notBefore: number;
}

/** One namespace's capabilities, by the digests of their texts: a vector for each, or a place in line for one. */
export class Shelf {
  readonly namespace: string;
  usedAt = performance.now();
  #vectors = new Map<string, Vector>();
  #wanted = new Map<string, Wanted>();
  #cards: readonly SealedCard[] = [];
  #listed = this.#cards;

  constructor(namespace: string) {
    this.namespace = namespace;
  }

  vectorOf(digest: string): Vector | undefined {
    return this.#vectors.get(digest);
  }

  hasFailedOn(digest: string): boolean {
    return (this.#wanted.get(digest)?.failures ?? 0) > 1;
  }

  get hasWork(): boolean {
    return this.#listed !== this.#cards || this.#nextRound().length > 0;
  }

  /** Cheap, since it runs for every change of the roster, and most of those bring no card. */
  follow(view: View): void {
    // A resident's own card has only names. The declared one, which nobody has seen live, has the texts.
    const cards = cardsInUse(view).filter(({ sealed, lastSeenAt }) => !residentNamed(sealed.card.name) || !lastSeenAt);
    const ids = new Set(this.#cards.map(({ id }) => id));
    if (cards.length === ids.size && cards.every(({ sealed }) => ids.has(sealed.id))) return;
    this.#cards = cards.map(({ sealed }) => sealed);
    this.usedAt = performance.now();
  }

  /** For another model. */
  forgetVectors(): void {
    [this.#vectors, this.#wanted, this.#listed] = [new Map(), new Map(), []];
  }

  /** Makes a few of the vectors that are wanted. One call at a time. */
  async work(model: Model): Promise<void> {
    if (this.#listed !== this.#cards) await this.#list();
    const round = this.#nextRound();
    if (round.length === 0) return;
    const texts = await mapInTurns(round, ({ capability }) => textsToEmbed(capability));
    const vectors = await model.vectorsOf(this.namespace, texts.flat()).catch((error) => {
      for (const wanted of round) {
        if (wanted.failures > 0) wanted.notBefore = performance.now() + restAfter(wanted.failures);
        wanted.failures++;
      }
      throw error;
    });
    for (const [i, { digest }] of round.entries()) {
      this.#vectors.set(digest, centreOf((texts[i] as string[]).map((text) => vectors.get(text) as Vector)));
      this.#wanted.delete(digest);
    }
  }

  async #list(): Promise<void> {
    const cards = this.#cards;
    const [vectors, wanted] = [new Map<string, Vector>(), new Map<string, Wanted>()];
    const capabilities = cards.flatMap(({ card }) => card.capabilities);
    await mapInTurns(capabilities, (capability) => {
      const digest = digestOfTexts(capability);
      const vector = this.#vectors.get(digest);
      if (vector) vectors.set(digest, vector);
      else wanted.set(digest, this.#wanted.get(digest) ?? { digest, capability, failures: 0, notBefore: 0 });
    });
    [this.#vectors, this.#wanted, this.#listed] = [vectors, wanted, cards];
  }

  #nextRound(): Wanted[] {
    const round: Wanted[] = [];
    const now = performance.now();
    for (const wanted of this.#wanted.values()) {
      if (wanted.notBefore > now) continue;
      if (wanted.failures > 0) return round.length > 0 ? round : [wanted];
      if (round.push(wanted) === capabilitiesPerRound) break;
    }
    return round;
  }
}

const restAfter = (failures: number): number => Math.min(maxRestMs, firstRestMs * 2 ** (failures - 1));

/** A capability's vector is the centre of these, in which its description counts twice. */
function textsToEmbed(capability: Capability): string[] {
  const { name, description, examples } = textsOf(capability);
  const summary = description.trim() ? `${name}: ${description}` : name.trim() || capability.name;
  return [summary, summary, ...examples];
}

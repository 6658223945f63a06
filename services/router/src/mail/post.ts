import { maxBodyBytes } from "@agent-reach/bus";
import { type FailureData, messageOf, oncePerTurn, splitBatch } from "@agent-reach/protocol";
import type { Vitals } from "../agents/vitals.ts";
import type { RelayedEvent } from "../progress/log.ts";
import type { Sighting } from "../routing/forms.ts";
import type { Scope } from "../scope.ts";
import type { Outcome } from "../task/message.ts";
import type { Task } from "../task/record.ts";

/** What replicas tell each other. Each is a shortcut to what the store or a log says, so any may be lost. */
export type Letter =
  /** A wake-up and a cache entry, never a claim. `instance` is the one that the sender counted it against. */
  | { type: "offer"; queueId: string; task: Task; instance?: string | undefined }
  | { type: "wake"; queueId: string; count: number }
  /** The meter on this index may allow another take. */
  | { type: "room"; index: string }
  /** A pause or a breaker has changed. */
  | { type: "controls" }
  /** An operator asks this instance to finish and leave. */
  | { type: "drain"; instance: string }
  /** A large output is left out, to be read. */
  | { type: "ended"; outcome: Outcome; instance: string | undefined }
  | { type: "changed"; id: string }
  /** That replica has a watcher of this attempt, and wants each `event`. */
  | { type: "follow"; instance: string; stamp: number; replica: string }
  | ({ type: "event" } & RelayedEvent)
  | { type: "abort"; instance: string; stamp: number; reason: FailureData }
  | { type: "load"; instance: string; active: number; silentMs: number; lingering: number; vitals?: Vitals | undefined }
  /** The tasks a second with which that replica fills a queue. */
  | { type: "pace"; queueId: string; replica: string; pace: number }
  /** Unlike the rest it is in no store, but it is only a sample. */
  | { type: "attempts"; capability: string; sightings: readonly Sighting[] };

export interface Envelope {
  v: number;
  from: string;
  namespace: string;
  letters: Letter[];
}

export const envelopeFormat = 1;
/** A longer payload is not worth carrying twice, and once escaped might not fit in a message. */
export const maxCarriedLength = 64 * 1024;

const maxUnsentBytes = 32 * 1024 * 1024;
const envelopeBytes = 4 * 1024;
const everyone = "";

/** Sends one turn's letters as one message for each replica. Its own it hands over at once. */
export class Post {
  readonly #scope: Scope;
  readonly #receive: (letter: Letter) => void;
  readonly #outgoing = new Map<string, string[]>();
  readonly #wakes = new Map<string, number>();
  #unsentBytes = 0;
  readonly #schedule = oncePerTurn(() => this.#flush());

  constructor(scope: Scope, receive: (letter: Letter) => void) {
    this.#scope = scope;
    this.#receive = receive;
  }

  send(replica: string, letter: Letter): void {
    if (replica === this.#scope.replica) this.#receive(letter);
    else this.#add(replica, letter);
  }

  /** To every replica but this one. */
  tellOthers(letter: Letter): void {
    this.#add(everyone, letter);
  }

  tellAll(letter: Letter): void {
    this.#receive(letter);
    this.tellOthers(letter);
  }

  /** A queue is woken once in a turn, for all its tasks together. */
  wakeOthers(queueId: string, count: number): void {
    this.#wakes.set(queueId, (this.#wakes.get(queueId) ?? 0) + count);
    this.#schedule();
  }

  #add(recipient: string, letter: Letter): void {
    const letters = this.#outgoing.get(recipient);
    if (letters) letters.push(JSON.stringify(letter));
    else this.#outgoing.set(recipient, [JSON.stringify(letter)]);
    this.#schedule();
  }

  #flush(): void {
    const { bus, replica, namespace, log } = this.#scope;
    const head = JSON.stringify({ v: envelopeFormat, from: replica, namespace }).slice(0, -1);
    for (const [queueId, count] of this.#wakes) this.#add(everyone, { type: "wake", queueId, count });
    this.#wakes.clear();
    for (const [recipient, letters] of this.#outgoing) {
      const distinct = recipient === everyone ? new Set(letters) : letters;
      for (const batch of splitBatch(
        distinct,
        (letter) => Buffer.byteLength(letter) + 1,
        maxBodyBytes - envelopeBytes,
      )) {
        if (this.#unsentBytes > maxUnsentBytes) break;
        const body = `${head},"letters":[${batch.join(",")}]}`;
        this.#unsentBytes += body.length;
        (recipient === everyone ? bus.broadcast(body) : bus.send(recipient, body))
          .catch((error) => log.debug(`a message to other replicas was lost: ${messageOf(error)}`))
          .finally(() => {
            this.#unsentBytes -= body.length;
          });
      }
    }
    this.#outgoing.clear();
  }
}

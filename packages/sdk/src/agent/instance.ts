import { hostname } from "node:os";
import { awaitStartFeature, defaultLimits, fromFailure, ReachError, restFeature } from "@agent-reach/protocol";
import { AgentService, type AttachResponse } from "@agent-reach/protocol/agent";
import { v7 } from "uuid";
import type { Connection } from "../connection/connection.ts";
import { Link } from "../connection/link.ts";
import type { Attempt } from "./attempt.ts";
import { Attempts } from "./attempts.ts";
import type { Card } from "./card.ts";
import { agentClosedError, Drain } from "./drain.ts";
import type { Runner } from "./runner.ts";
import { VitalsMeter } from "./vitals.ts";

type AttachLink = Link<typeof AgentService.method.attach>;

export interface InstanceListener {
  /** Trouble that has no caller. */
  report(error: ReachError): void;
  /** An operator has drained it, or the mesh will not have it. It must now be drained. */
  dismissed(reason: "drained" | "refused"): void;
}

/** How long `serve` waits for a mesh that is away. */
const attachPatienceMs = defaultLimits.leaseMs;

/** An instance's side of the Attach stream. */
export class Instance {
  readonly id: string = v7();
  readonly #connection: Connection;
  readonly #runner: Runner;
  readonly #listener: InstanceListener;
  readonly #attempts: Attempts;
  readonly #vitals = new VitalsMeter();
  #link: AttachLink;
  #card: Card;
  /** A card that no router has confirmed yet. */
  #offer: { card: Card; resolve: () => void; reject: (error: ReachError) => void } | undefined;
  #greetedWith: Card | undefined;
  #failures = 0;
  #drain: Drain | undefined;

  constructor(connection: Connection, runner: Runner, card: Card, listener: InstanceListener) {
    this.#connection = connection;
    this.#runner = runner;
    this.#card = card;
    this.#listener = listener;
    this.#link = this.#newLink();
    this.#attempts = new Attempts(connection, () => this.#link);
  }

  get live(): boolean {
    return this.#link.live;
  }

  get card(): Card {
    return this.#card;
  }

  holds(fence: string): boolean {
    return this.#attempts.has(fence);
  }

  open(): Promise<void> {
    return this.#link.open(attachPatienceMs);
  }

  /** One at a time. If the card is refused, the old one stays. */
  replaceCard(card: Card): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#drain) throw agentClosedError();
      this.#offer = { card, resolve, reject };
      this.#link.send({ card: card.message });
    });
  }

  /** It may be called again, with a nearer deadline. */
  async drain(timeoutMs: number): Promise<void> {
    if (!this.#drain) this.#link.send({ drain: true });
    this.#drain ??= new Drain(this.#attempts, () => this.#link);
    await this.#drain.within(timeoutMs);
    this.#offer?.reject(agentClosedError());
  }

  #newLink(): AttachLink {
    return new Link(this.#connection, AgentService.method.attach, {
      features: [awaitStartFeature, restFeature],
      greeting: () => {
        this.#greetedWith = this.#offer?.card ?? this.#card;
        const attempts = this.#attempts.introduce();
        const instance = { id: this.id, card: this.#greetedWith.message, host: hostname(), pid: process.pid, attempts };
        return { instance, drain: this.#drain !== undefined, vitals: this.#vitals.read() };
      },
      welcomed: () => {
        this.#failures = 0;
        if (this.#offer?.card === this.#greetedWith) this.#adoptOffer();
        else if (this.#offer) this.#link.send({ card: this.#offer.card.message });
        if (this.#drain) this.#link.send({ drain: true });
        this.#attempts.flush();
      },
      receive: (frame) => this.#receive(frame),
      heartbeat: () => {
        this.#attempts.answerHeartbeat();
        const complaint = this.#attempts.slots.review(this.#card.options.concurrency);
        if (complaint) this.#listener.report(complaint);
      },
      withAnswer: () => ({ vitals: this.#vitals.read() }),
      drained: () => this.#attempts.flush(),
      broken: (error) => {
        if (this.#drain) this.#drain.confirmed = false;
        // A move to another router is routine; a whole round of them that fails is worth a word.
        if (++this.#failures === this.#connection.addresses.length + 1) {
          this.#listener.report(
            new ReachError("UNAVAILABLE", `it reaches no router, and keeps trying: ${error.message}`),
          );
        }
        this.#drain?.check();
      },
      refused: (error) => this.#refused(error),
    });
  }

  #receive(frame: AttachResponse): void {
    // First, so that the handlers that they stop are counted before any other starts.
    for (const { fence, reason } of frame.aborts) {
      this.#attempts.remove(fence, reason ? fromFailure(reason) : new ReachError("CANCELED", "the attempt is over"));
    }
    const aborted = frame.aborts.length > 0 ? new Set(frame.aborts.map(({ fence }) => fence)) : undefined;
    for (const assignment of frame.assignments) {
      if (aborted?.has(assignment.fence)) continue;
      const attempt = this.#attempts.add(assignment);
      if (!attempt) continue;
      if (assignment.awaitStart && !this.#drain?.overdue) attempt.awaitsStart = true;
      else this.#start(attempt);
    }
    for (const fence of frame.starts) {
      const attempt = this.#attempts.get(fence);
      if (!attempt?.awaitsStart) continue;
      attempt.awaitsStart = false;
      this.#start(attempt);
    }
    for (const fence of frame.settled) this.#attempts.remove(fence);
    for (const { fence, number } of frame.eventsKept) this.#attempts.eventsKept(fence, number);
    if (frame.cardReplaced) this.#adoptOffer();
    if (frame.drained && this.#drain) this.#drain.confirmed = true;
    if (frame.leave) this.#listener.dismissed("drained");
    this.#drain?.check();
  }

  /**
   * A router may fill an aborted handler's slot before it hears that the handler goes on. One that obeys its signal
   * has stopped a turn later; otherwise the new attempt goes back, so that retries never pile up on a slow agent.
   */
  #start(attempt: Attempt, lastChance = false): void {
    if (attempt.over) return;
    const { capability } = attempt.assignment;
    const routine = this.#offer?.card.routines.get(capability) ?? this.#card.routines.get(capability);
    const crowded = this.#attempts.slots.areFull(this.#card.options.concurrency);
    if (crowded && !lastChance) setImmediate(() => this.#start(attempt, true));
    else if (routine && !crowded && !this.#drain?.overdue) this.#runner.start(attempt, routine);
    else attempt.finish({ case: "unstarted", value: true });
  }

  #adoptOffer(): void {
    if (!this.#offer) return;
    this.#card = this.#offer.card;
    this.#offer.resolve();
    this.#offer = undefined;
  }

  #refused(error: ReachError): void {
    const offer = this.#offer;
    if (offer) {
      // A bad card ends the stream, so the old card needs a new one. The update fails once that is live.
      this.#offer = undefined;
      this.#link = this.#newLink();
      this.#link
        .open(Number.POSITIVE_INFINITY)
        .catch((again) => this.#drain || this.#refused(again))
        .finally(() => offer.reject(error));
    } else {
      this.#listener.report(new ReachError(error.reason, `it has stopped: ${error.message}`, { cause: error }));
      this.#attempts.removeAll(error);
      this.#listener.dismissed("refused");
    }
  }
}

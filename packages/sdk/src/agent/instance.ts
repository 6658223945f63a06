import { hostname } from "node:os";
import { defaultLimits, fromFailure, ReachError } from "@agent-reach/protocol";
import { AgentService, type AttachResponse } from "@agent-reach/protocol/agent";
import { v7 } from "uuid";
import type { Connection } from "../connection/connection.ts";
import { outsideTask } from "../connection/current-task.ts";
import { Link } from "../connection/link.ts";
import { Attempts } from "./attempts.ts";
import type { Card } from "./card.ts";
import type { Runner } from "./runner.ts";

type AttachLink = Link<typeof AgentService.method.attach>;

/** How long `serve` waits for a mesh that is away. */
const attachPatienceMs = defaultLimits.leaseMs;
/** How long a router gets to read the last frames. */
const farewellMs = 2_000;

/** An instance's side of the Attach stream. */
export class Instance {
  readonly id: string = v7();
  readonly #connection: Connection;
  readonly #runner: Runner;
  readonly #report: (error: ReachError) => void;
  readonly #attempts: Attempts;
  #link: AttachLink;
  #card: Card;
  /** A card that no router has confirmed yet. */
  #offer: { card: Card; resolve: () => void; reject: (error: ReachError) => void } | undefined;
  #greetedWith: Card | undefined;
  #failures = 0;
  /** Once a drain has begun. `confirmed` is for the current stream; `finish` ends the wait for handlers. */
  #drain: { confirmed: boolean; overdue: boolean; finish: () => void; done: Promise<void> } | undefined;

  constructor(connection: Connection, runner: Runner, card: Card, report: (error: ReachError) => void) {
    this.#connection = connection;
    this.#runner = runner;
    this.#card = card;
    this.#report = report;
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
      if (this.#drain) throw closedError();
      this.#offer = { card, resolve, reject };
      this.#link.send({ card: card.message });
    });
  }

  /** It may be called again, with a nearer deadline. */
  async drain(timeoutMs: number): Promise<void> {
    const done = this.#drain?.done ?? this.#beginDrain();
    const deadline = outsideTask(() => setTimeout(() => this.#cutShort(), timeoutMs));
    this.#checkDrained();
    await done;
    clearTimeout(deadline);
  }

  #newLink(): AttachLink {
    return new Link(this.#connection, AgentService.method.attach, {
      greeting: () => {
        this.#greetedWith = this.#offer?.card ?? this.#card;
        const attempts = this.#attempts.introduce();
        const instance = { id: this.id, card: this.#greetedWith.message, host: hostname(), pid: process.pid, attempts };
        return { instance, drain: this.#drain !== undefined };
      },
      welcomed: () => {
        this.#failures = 0;
        if (this.#offer?.card === this.#greetedWith) this.#adoptOffer();
        else if (this.#offer) this.#link.send({ card: this.#offer.card.message });
        if (this.#drain) this.#link.send({ drain: true });
        this.#attempts.flush();
      },
      receive: (frame) => this.#receive(frame),
      heartbeat: () => this.#attempts.answerHeartbeat(),
      drained: () => this.#attempts.flush(),
      broken: (error) => {
        if (this.#drain) this.#drain.confirmed = false;
        // A move to another router is routine; a whole round of them that fails is worth a word.
        if (++this.#failures === this.#connection.addresses.length + 1) {
          this.#report(new ReachError("UNAVAILABLE", `it reaches no router, and keeps trying: ${error.message}`));
        }
        this.#checkDrained();
      },
      refused: (error) => this.#refused(error),
    });
  }

  #receive(frame: AttachResponse): void {
    for (const assignment of frame.assignments) {
      const attempt = this.#attempts.add(assignment);
      if (!attempt) continue;
      const { capability } = assignment;
      const routine = this.#offer?.card.routines.get(capability) ?? this.#card.routines.get(capability);
      if (routine && !this.#drain?.overdue) this.#runner.start(attempt, routine);
      else attempt.finish({ case: "released", value: true });
    }
    for (const { fence, reason } of frame.aborts) {
      this.#attempts.remove(fence, reason ? fromFailure(reason) : new ReachError("CANCELED", "the attempt is over"));
    }
    for (const fence of frame.settled) this.#attempts.remove(fence);
    for (const { fence, number } of frame.eventsKept) this.#attempts.eventsKept(fence, number);
    if (frame.cardReplaced) this.#adoptOffer();
    if (frame.drained && this.#drain) this.#drain.confirmed = true;
    this.#checkDrained();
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
      this.#report(new ReachError(error.reason, `it has stopped: ${error.message}`, { cause: error }));
      this.#attempts.removeAll(error);
      void this.drain(0);
    }
  }

  #beginDrain(): Promise<void> {
    let finish = (): void => {};
    const done = new Promise<void>((resolve) => (finish = resolve)).then(async () => {
      await this.#link.end(farewellMs);
      this.#attempts.removeAll(closedError());
      this.#offer?.reject(closedError());
    });
    this.#drain = { confirmed: false, overdue: false, finish, done };
    this.#link.send({ drain: true });
    return done;
  }

  #checkDrained(): void {
    const drain = this.#drain;
    if (!drain) return;
    const noMoreWork = drain.confirmed || !this.live;
    if ((noMoreWork && this.#attempts.size === 0) || (drain.overdue && !this.live)) drain.finish();
  }

  #cutShort(): void {
    const drain = this.#drain;
    if (!drain || drain.overdue) return;
    drain.overdue = true;
    this.#attempts.releaseAll(new ReachError("CANCELED", "the agent is closing, and its time to finish is up"));
    setTimeout(drain.finish, farewellMs).unref();
    this.#checkDrained();
  }
}

function closedError(): ReachError {
  return new ReachError("CANCELED", "the agent was closed; call serve() for a new one");
}

import { backoffMs } from "@agent-reach/protocol";
import { TurnedAway } from "../redis-connection.ts";
import type { Primary } from "./primary.ts";
import type { Send } from "./topology.ts";

const lookMs = 20;

type Outcome = { reply: unknown } | { error: unknown };

interface Call {
  writes: boolean;
  send: Send<unknown>;
  resolve(reply: unknown): void;
  reject(error: unknown): void;
  /** Some primary got it and never answered. */
  repeated: boolean;
  heldSince?: number;
}

interface Attempt {
  call: Call;
  outcome?: Outcome;
}

export interface LaneOptions {
  /** How long a call waits for a primary that will take it. It bounds what a lane holds. */
  holdMs: number;
  /** Told when a primary says that the slot is not its own. */
  onDoubt(): void;
  /** Why the slot has no primary. */
  unserved(): Error;
}

const isTurnedAway = ({ outcome }: Attempt): boolean =>
  outcome !== undefined && "error" in outcome && outcome.error instanceof TurnedAway;

/**
 * Keeps one slot's calls in order while its primary changes. They are pipelined to one primary at a time, and answered
 * in order. From the first that is turned away, or is unanswered when the slot moves, all are taken back and sent again
 * ahead of any new one. A commit's receipt, which moves with the slot, makes that safe.
 */
export class Lane {
  readonly #options: LaneOptions;
  #primary: Primary | undefined;
  #sent: Attempt[] = [];
  /** These come after all that were sent. */
  #held: Call[] = [];
  /** Nothing is sent while it runs. */
  #timer: NodeJS.Timeout | undefined;
  #refusals = 0;
  #refusal: unknown;

  constructor(primary: Primary | undefined, options: LaneOptions) {
    this.#primary = primary;
    this.#options = options;
  }

  run<Reply>(writes: boolean, send: Send<Reply>): Promise<Reply> {
    return new Promise<Reply>((resolve, reject) => {
      if (this.#longAway()) return reject(this.#cause());
      this.#held.push({ writes, send, resolve, reject, repeated: false });
      this.#advance();
    });
  }

  moveTo(primary: Primary | undefined): void {
    if (primary === this.#primary) return;
    this.#primary = primary;
    this.#takeBack();
    this.#resume();
  }

  #advance(): void {
    while (this.#sent[0]?.outcome && !isTurnedAway(this.#sent[0])) {
      this.#refusals = 0;
      this.#answer(this.#sent.shift() as Attempt);
    }
    const refused = this.#sent[0]?.outcome as { error: unknown } | undefined;
    if (refused && this.#sent.at(-1)?.outcome && this.#sent.every(({ outcome }) => outcome)) {
      this.#refusal = refused.error;
      this.#takeBack();
      this.#options.onDoubt();
      this.#wait(backoffMs(++this.#refusals, lookMs, 200));
    }
    if (this.#timer || this.#held.length === 0) return;
    const primary = this.#primary;
    if (refused || !primary || primary.awaySince !== undefined) this.#wait(lookMs);
    else for (const call of this.#held.splice(0)) this.#send(call, primary);
  }

  #send(call: Call, primary: Primary): void {
    const attempt: Attempt = { call };
    const settle = (outcome: Outcome): void => {
      attempt.outcome = outcome;
      this.#advance();
    };
    this.#sent.push(attempt);
    call.send(primary, call.repeated).then(
      (reply) => settle({ reply }),
      (error) => settle({ error }),
    );
  }

  /** What a write may have overtaken is not sent again, since it would land out of order. */
  #takeBack(): void {
    const sent = this.#sent.splice(0);
    const lastWrite = sent.findLastIndex((attempt) => attempt.call.writes && attempt.outcome && !isTurnedAway(attempt));
    for (const attempt of sent.splice(0, lastWrite + 1)) this.#answer(attempt);
    for (const { call, outcome } of sent) call.repeated ||= !outcome;
    this.#held = sent.map(({ call }) => call).concat(this.#held);
  }

  #answer({ call, outcome = { error: this.#cause() } }: Attempt): void {
    if ("reply" in outcome) call.resolve(outcome.reply);
    else call.reject(outcome.error);
  }

  #wait(ms: number): void {
    this.#timer ??= setTimeout(() => this.#resume(), ms);
  }

  #resume(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const [now, longAway] = [performance.now(), this.#longAway()];
    for (const call of this.#held.splice(0)) {
      call.heldSince ??= now;
      if (longAway || now - call.heldSince > this.#options.holdMs) call.reject(this.#cause());
      else this.#held.push(call);
    }
    this.#advance();
  }

  #longAway(): boolean {
    if (!this.#primary) return true;
    const { awaySince } = this.#primary;
    return awaySince !== undefined && performance.now() - awaySince > this.#options.holdMs;
  }

  #cause(): unknown {
    if (!this.#primary) return this.#options.unserved();
    return (this.#primary.awaySince === undefined && this.#refusal) || this.#primary.fault();
  }
}

import { randomUUID } from "node:crypto";
import { checkId, checkName, ReachError } from "@agent-reach/protocol";
import type { GroupMembership, SubscribeRequest } from "@agent-reach/protocol/notice";
import { maxConcurrency, type Report } from "./group-state.ts";
import type { Subscriber, WelcomeInit } from "./subscriber.ts";

/** A member whose stream this replica holds, and what it has said that the group's record does not yet show. */
export class GroupMember {
  readonly id: string;
  readonly subscriber: Subscriber;
  readonly welcome: WelcomeInit;
  /** Receipts sent on this stream and still held. */
  sent = new Set<string>();
  readonly #stream = randomUUID();
  readonly #concurrency: number;
  readonly #answers = new Map<string, boolean>();
  #leaving = false;

  constructor({ name, memberId, concurrency }: GroupMembership, subscriber: Subscriber, welcome: WelcomeInit) {
    this.id = memberId || randomUUID();
    checkName("the group", name);
    checkId("the member's id", this.id);
    if (concurrency > maxConcurrency) {
      throw new ReachError("INVALID_ARGUMENT", `concurrency is ${concurrency}; give 1 to ${maxConcurrency}`);
    }
    this.#concurrency = concurrency || 1;
    this.subscriber = subscriber;
    this.welcome = welcome;
  }

  /** Gives whether the frame had news for the group. */
  hear({ done, failed, leaving }: SubscribeRequest): boolean {
    for (const receipt of failed) this.answer(receipt, false);
    for (const receipt of done) this.answer(receipt, true);
    this.#leaving ||= leaving;
    return leaving || this.#answers.size > 0;
  }

  answer(receipt: string, succeeded: boolean): void {
    if (this.sent.has(receipt)) this.#answers.set(receipt, succeeded);
  }

  report(): Report {
    return {
      id: this.id,
      stream: this.#stream,
      concurrency: this.#concurrency,
      joining: !this.subscriber.welcomed,
      leaving: this.#leaving,
      ended: this.subscriber.signal.aborted,
      answers: new Map(this.#answers),
    };
  }

  committed(report: Report): void {
    for (const receipt of report.answers.keys()) {
      this.#answers.delete(receipt);
      this.sent.delete(receipt);
    }
  }
}

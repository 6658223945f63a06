import type { RosterFollower } from "../fleet/roster-follower.ts";
import { maxCarriedLength, type Post } from "../mail/post.ts";
import type { Scope } from "../scope.ts";
import type { Task, TaskRecord } from "../task/record.ts";
import { choose } from "./choose.ts";
import type { Dispatcher } from "./dispatcher.ts";
import type { Loads } from "./loads.ts";

interface Parts {
  roster: RosterFollower;
  loads: Loads;
  dispatcher: Dispatcher;
  post: Post;
}

/** Tells the replica that holds the best instance of a task that this replica has queued. */
export class Offers {
  readonly #scope: Scope;
  readonly #parts: Parts;

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
  }

  /** When every candidate is here, the take can share a call with the commit that queues the task. */
  queueing(record: TaskRecord, queueId: string): void {
    const { roster, dispatcher } = this.#parts;
    if (roster.current.match(record, queueId).soleHolder === this.#scope.replica) dispatcher.wake(queueId);
  }

  queued(task: Task, queueId: string): void {
    const { roster, loads, dispatcher, post } = this.#parts;
    const { seats, soleHolder } = roster.current.match(task.record, queueId);
    if (soleHolder === this.#scope.replica) {
      dispatcher.remember(task);
      return;
    }
    const carried = task.record.inputLength > maxCarriedLength ? { ...task, input: undefined } : task;
    if (soleHolder) {
      post.send(soleHolder, { type: "offer", queueId, task: carried });
      return;
    }
    const candidates = seats.map(({ member, offering }) => ({ member, offering, load: loads.of(member) }));
    const best = choose(candidates, this.#scope);
    if (best) {
      best.load.active++;
      post.send(best.member.router, { type: "offer", queueId, task: carried, instance: best.member.instance });
    } else {
      dispatcher.wake(queueId);
      post.wakeOthers(queueId, 1);
    }
  }
}

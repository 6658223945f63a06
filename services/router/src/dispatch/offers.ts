import type { Seat } from "../fleet/roster.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import { maxCarriedLength, type Post } from "../mail/post.ts";
import { type Candidate, isFree } from "../routing/candidate.ts";
import type { Chooser } from "../routing/chooser.ts";
import type { Scope } from "../scope.ts";
import type { Task, TaskRecord } from "../task/record.ts";
import type { Demand } from "../task/selector.ts";
import { isEligible } from "./choose.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { type Loads, reportMs } from "./loads.ts";
import type { Paces } from "./paces.ts";
import { Rota } from "./rota.ts";

interface Parts {
  roster: RosterFollower;
  loads: Loads;
  paces: Paces;
  dispatcher: Dispatcher;
  post: Post;
  chooser: Chooser;
}

/** Tells the replica that holds the best instance of a task that this replica has queued. */
export class Offers {
  readonly #scope: Scope;
  readonly #parts: Parts;
  readonly #rotas = new WeakMap<readonly Seat[], Rota<Seat>>();

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
  }

  /** When the task is to stay here, the take can share a call with the commit that queues it. */
  queueing(record: TaskRecord, queueId: string): void {
    const { roster, dispatcher, paces, chooser } = this.#parts;
    const { soleHolder } = roster.current.match(record, queueId);
    if (soleHolder === this.#scope.replica) dispatcher.wake(queueId);
    else if (!soleHolder && paces.keeps(queueId) && !chooser.isContested(record)) dispatcher.keep(queueId);
  }

  queued(task: Task, queueId: string): void {
    const { roster, dispatcher, post, paces, chooser } = this.#parts;
    const { seats, soleHolder } = roster.current.match(task.record, queueId);
    if (soleHolder === this.#scope.replica) {
      dispatcher.remember(task);
      return;
    }
    const kept = !soleHolder && !chooser.isContested(task.record) && paces.count(queueId, seats);
    if (kept) {
      dispatcher.remember(task);
      // Its commit may have been sent before that was decided.
      if (kept === "newly") dispatcher.wake(queueId, true);
      if (dispatcher.hasUnserved(queueId)) post.wakeOthers(queueId, 1);
      return;
    }
    const { input: enclosed, inputLength } = task.record;
    const carried = enclosed !== undefined || inputLength > maxCarriedLength ? { ...task, input: undefined } : task;
    if (soleHolder) {
      post.send(soleHolder, { type: "offer", queueId, task: carried });
      return;
    }
    const best = this.#best(task.record, queueId, seats);
    const holder = best && roster.current.members.get(best.instance)?.router;
    if (holder) {
      best.load.active++;
      post.send(holder, { type: "offer", queueId, task: carried, instance: best.instance });
    } else {
      dispatcher.wake(queueId);
      post.wakeOthers(queueId, 1);
    }
  }

  #best(demand: Demand, queueId: string, seats: readonly Seat[]): Candidate | undefined {
    const { loads, chooser } = this.#parts;
    if (!chooser.isContested(demand)) {
      const rota = this.#rotas.get(seats) ?? new Rota(seats);
      this.#rotas.set(seats, rota);
      return rota.choose(({ member, offering }) => {
        const candidate = { instance: member.instance, offering, load: loads.of(member) };
        return isFree(candidate) && isEligible(candidate, this.#scope) ? candidate : "passed";
      }, reportMs);
    }
    const contest = chooser.contest(demand, queueId);
    return chooser.pick(
      contest,
      contest.entries.filter(({ contestant }) => !contestant.away),
      "offer",
    )?.contestant;
  }
}

import { Attachments } from "./agents/attachments.ts";
import { Epochs } from "./agents/epochs.ts";
import { Evictions } from "./agents/evictions.ts";
import { Leases } from "./agents/leases.ts";
import { Reception } from "./agents/reception.ts";
import { Lookout } from "./alerts/lookout.ts";
import { Submitter } from "./callers/submitter.ts";
import { Waiters } from "./callers/waiters.ts";
import { chores } from "./chores.ts";
import { Controls } from "./controls/controls.ts";
import { Dispatcher } from "./dispatch/dispatcher.ts";
import { Loads } from "./dispatch/loads.ts";
import { Offers } from "./dispatch/offers.ts";
import { Paces } from "./dispatch/paces.ts";
import { RosterFollower } from "./fleet/roster-follower.ts";
import { Archiver } from "./history/archiver.ts";
import { Lookup } from "./history/lookup.ts";
import { Committer } from "./ledger/committer.ts";
import { Ledger } from "./ledger/ledger.ts";
import { Reader } from "./ledger/reader.ts";
import { type Letter, maxCarriedLength, Post } from "./mail/post.ts";
import { Standing } from "./monitoring/standing.ts";
import { TaskCounter } from "./monitoring/task-counter.ts";
import { planProbes } from "./probes/planner.ts";
import { startReconciler } from "./reconciler/reconciler.ts";
import { ResidentDemand } from "./residents/demand.ts";
import { Chooser } from "./routing/chooser.ts";
import { Forms } from "./routing/forms.ts";
import { observationOf } from "./routing/observation.ts";
import { Profiles } from "./routing/profiles.ts";
import { ApprovalSweeper } from "./rules/approval/sweeper.ts";
import { divertQueued } from "./rules/breaker/chore.ts";
import { Canaries } from "./rules/canaries/canaries.ts";
import { trimDeadLetters } from "./rules/dead-letters/trim.ts";
import { RateCounter } from "./rules/surges/counter.ts";
import { Planner } from "./schedules/planner.ts";
import type { Scope } from "./scope.ts";
import type { Effect } from "./task/event.ts";
import { outcomeOf } from "./task/message.ts";
import type { Task } from "./task/record.ts";
import { exportSpanOf } from "./telemetry/spans.ts";
import { Timers } from "./timers.ts";

const divertMs = 250;

/** One namespace on one replica: its parts, and which of them hears of each effect and each letter. */
export class Space {
  readonly scope: Scope;
  readonly reader: Reader;
  readonly committer: Committer;
  readonly ledger: Ledger;
  readonly post: Post;
  readonly roster: RosterFollower;
  readonly controls: Controls;
  readonly attachments = new Attachments();
  readonly dispatcher: Dispatcher;
  readonly loads: Loads;
  readonly paces: Paces;
  readonly offers: Offers;
  readonly forms: Forms;
  readonly profiles: Profiles;
  readonly canaries: Canaries;
  readonly chooser: Chooser;
  readonly epochs: Epochs;
  readonly leases: Leases;
  readonly evictions: Evictions;
  readonly timers: Timers;
  readonly reception: Reception;
  readonly archiver: Archiver;
  readonly lookup: Lookup;
  readonly submitter: Submitter;
  readonly waiters: Waiters;
  readonly planner: Planner;
  readonly rates: RateCounter;
  readonly lookout: Lookout;
  readonly demand: ResidentDemand;
  readonly counter: TaskCounter;
  readonly standing: Standing;

  /** Each part names the others that it needs, and is made after them. */
  constructor(scope: Scope) {
    this.scope = scope;
    scope.loops.mayDoze(scope.limits, () => this.waiters.size > 0 || this.attachments.haveAttempts);
    this.reader = new Reader(scope);
    this.committer = new Committer(scope);
    this.demand = new ResidentDemand(scope);
    this.post = new Post(scope, (letter) => this.receive(letter));
    this.roster = new RosterFollower(scope);
    this.roster.onPoliciesChanged = () => {
      this.dispatcher.reconsider();
      scope.loops.run("reading profiles and canaries", Promise.all([this.profiles.refresh(), this.canaries.refresh()]));
    };
    this.controls = new Controls(scope, this, () => this.dispatcher.reconsider());
    this.counter = new TaskCounter(scope, this);
    this.ledger = new Ledger(scope, this, {
      queueing: (record, queueId) => this.offers.queueing(record, queueId),
      created: (record) => {
        this.rates.count(record);
        this.counter.created(record);
        this.demand.created(record);
      },
      committed: (task, effect) => this.#announce(task, effect),
    });
    this.loads = new Loads(scope, this);
    this.paces = new Paces(scope, this);
    this.standing = new Standing(scope, this);
    this.forms = new Forms(scope, this);
    this.profiles = new Profiles(scope, this);
    this.canaries = new Canaries(scope, this);
    this.chooser = new Chooser(scope, this);
    this.dispatcher = new Dispatcher(scope, this);
    this.offers = new Offers(scope, this);
    this.epochs = new Epochs(scope, this);
    this.leases = new Leases(scope, this);
    this.evictions = new Evictions(scope, this);
    this.timers = new Timers(scope, this, (kind, subject) => chores.get(kind)?.(this, subject));
    this.lookout = new Lookout(this);
    this.reception = new Reception(scope, this);
    this.archiver = new Archiver(scope, this);
    this.lookup = new Lookup(scope, this.reader);
    this.submitter = new Submitter(scope, this);
    this.waiters = new Waiters(scope, this);
    const { roster, controls, dispatcher, loads, leases, evictions, timers, reception, archiver, waiters } = this;
    for (const part of [roster, controls, dispatcher, loads, leases, evictions, timers, reception, archiver, waiters])
      part.start();
    for (const part of [this.paces, this.forms, this.profiles, this.canaries]) part.start();
    scope.loops.every("sending queued tasks to fallbacks", divertMs, () => divertQueued(this));
    const sweeper = new ApprovalSweeper(this);
    scope.loops.every("holding queued tasks for approval", divertMs, () => sweeper.sweep());
    // Not a timer, which would keep every replica at work in this namespace for as long as it had a letter.
    scope.loops.every("trimming dead letters", scope.limits.reconcileMs, () => trimDeadLetters(this));
    this.planner = new Planner(scope, this);
    this.planner.start();
    this.rates = new RateCounter(scope, this);
    this.rates.start();
    planProbes(this);
    this.lookout.start();
    startReconciler(this);
  }

  /** A kind of letter that only a newer release knows is ignored. */
  receive(letter: Letter): void {
    this.scope.loops.stir();
    switch (letter.type) {
      case "offer":
        this.dispatcher.remember(letter.task);
        this.dispatcher.wake(letter.queueId, true);
        if (letter.instance) this.loads.guessed(letter.instance);
        break;
      case "wake":
        this.dispatcher.wake(letter.queueId, false, letter.count);
        break;
      case "room":
        this.dispatcher.room(letter.index);
        break;
      case "controls":
        this.scope.loops.run("reading pauses and breakers", this.controls.refresh());
        break;
      case "drain":
        this.attachments.get(letter.instance)?.dismiss();
        break;
      case "ended":
        if (letter.instance) this.loads.freed(letter.instance);
        this.waiters.ended(letter.outcome);
        break;
      case "changed":
        this.waiters.changed(letter.id);
        break;
      case "follow":
        this.attachments.get(letter.instance)?.attempts.follow(String(letter.stamp), letter.replica);
        break;
      case "event":
        this.waiters.heard(letter);
        break;
      case "abort":
        this.attachments.get(letter.instance)?.attempts.abort(String(letter.stamp), letter.reason);
        break;
      case "load":
        this.loads.reported(letter.instance, letter.active, letter.silentMs, letter.lingering, letter.vitals);
        break;
      case "pace":
        this.paces.hear(letter.queueId, letter.replica, letter.pace);
        break;
      case "attempts":
        this.forms.hear(letter.capability, letter.sightings);
        break;
    }
  }

  #announce(task: Task, effect: Effect): void {
    const { record } = task;
    this.scope.loops.stir();
    this.counter.committed(record, effect);
    if (record.tracing?.exported) exportSpanOf(this, task, effect);
    this.lookout.signs.committed(record, effect);
    switch (effect.type) {
      case "queued":
        this.offers.queued(task, effect.queueId);
        break;
      case "attempted": {
        const observation = observationOf(record, effect.capability, this.forms.standardFor(effect.capability));
        if (observation) for (const part of [this.forms, this.profiles, this.canaries]) part.observe(observation);
        break;
      }
      case "changed":
        for (const replica of record.watchers) this.post.send(replica, { type: "changed", id: record.id });
        break;
      case "ended":
        for (const replica of record.watchers) {
          const carried = replica === this.scope.replica || (effect.output?.length ?? 0) <= maxCarriedLength;
          const outcome = outcomeOf(record, carried ? effect.output : undefined);
          this.post.send(replica, { type: "ended", outcome, instance: record.attempts.at(-1)?.instance });
        }
        break;
      // Any replica may wait for the room, and the instance may have moved since the claim.
      case "room":
      case "controls":
      case "abort":
        this.post.tellAll(effect);
        break;
      case "timer":
        this.timers.expect(effect.at, effect.timer);
        break;
      case "archivable":
        this.archiver.add({ task, text: effect.text, output: effect.output });
        break;
    }
  }
}

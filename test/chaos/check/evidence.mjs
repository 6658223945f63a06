import { usualLeaseMs } from "../layout.mjs";

/** Most jobs have one entry in each list, and a push or a spread would reserve room for seventeen. */
const adding = (list, item) => list.concat(item);
const none = Object.freeze([]);

/** Spelled out, since an object that is made by a spread and grows later takes several times the memory. */
function runOf({ at, run, id, attempt, requestId, tokens, told }) {
  return { at, run, id, attempt, requestId, tokens, told, endedAt: undefined, how: undefined };
}

/** All that the logs say of one job. */
class Job {
  /** The first entry with which anybody sent it: its capability and options, and who sent it when. */
  sent;
  acknowledgements = none;
  refusals = none;
  /** As callers and parents were told them. */
  outcomes = none;
  runs = none;
  /** By key: the runs that each step's function `ranIn`, and the `results` that handlers were given. */
  steps;
  /** When a cancel was asked for, and the state that it answered. */
  cancelAt;
  state;
  contradictions = none;
  /** What built on its entry once it had ended, oldest first. */
  entries;
  /** Of one that was watched: for each attempt, the numbers of its deltas, with a gap as minus what it missed. */
  streamed;
  watchedUntil;
  /** The numbers of the notices beside it: those `published`, those `unsure` since their publish failed, and those `heard`. */
  notices;
  /** The calls about it that failed, other than its submit. */
  errors = none;
  /** What the mesh said after the run: the outcome again, and for some jobs the task's record. */
  audited;
  record;

  constructor(name) {
    this.name = name;
  }

  get outcome() {
    return this.outcomes[0] ?? this.audited;
  }

  get succeeded() {
    return this.outcome !== undefined && this.outcome.reason === undefined;
  }

  get acknowledged() {
    return this.acknowledgements.length > 0 || this.outcomes.length > 0;
  }

  /** Every task id under which it was seen. There should be one. */
  get ids() {
    const sightings = [...this.acknowledgements, ...this.outcomes, ...this.runs];
    return [...new Set(sightings.map(({ id }) => id).filter(Boolean))];
  }

  /**
   * The runs that order and limits bind: each was its task's current attempt from before its start until after its end.
   * The run that gave the outcome proves that by itself. Any other is let off only if the mesh owns up to having given
   * it up, and the rule "given-up" demands a cause for that.
   */
  get currentRuns() {
    return this.runs.filter((run) => run.run === this.outcome?.run || !this.#givenUp(run));
  }

  /** When the last of those ended. */
  get busyUntil() {
    return Math.max(...this.currentRuns.map(({ at, endedAt }) => endedAt ?? at));
  }

  step(key) {
    this.steps ??= new Map();
    if (!this.steps.has(key)) this.steps.set(key, { ranIn: [], results: new Set() });
    return this.steps.get(key);
  }

  #givenUp({ attempt }) {
    return givenUpOutcomes.includes(this.record?.attempts[attempt - 1]?.outcome);
  }
}

export const givenUpOutcomes = ["lost", "released", "parked", "timed_out", "canceled"];

/** A fault may be felt this many leases after it is over: an instance that it silenced is dropped, or a server is dialled again. */
const aftermathLeases = 2;

/** The logs of a run, sorted by job. Each writer's entries must come in their order; writers may come in any. */
export class Evidence {
  jobs = new Map();
  leaseMs = usualLeaseMs;
  rolling = false;
  faults = [];
  /** Those of a rolling restart. Unlike faults, they excuse no loss. */
  restarts = [];
  crashes = [];
  finishedCallers = new Set();
  /** The tasks that the mesh listed as unfinished at the very end. */
  unfinished = [];
  /** The jobs that found no room when every slot should have been free. */
  withoutSlot = [];

  /** The faults that were under way at some time between `from` and `until`, or whose aftermath was. */
  faultsBetween(from, until) {
    return this.faults.filter((fault) => fault.from <= until && fault.at + aftermathLeases * this.leaseMs >= from);
  }

  job(name) {
    if (!this.jobs.has(name)) this.jobs.set(name, new Job(name));
    return this.jobs.get(name);
  }

  add({ event, job: name, ...fields }, writer) {
    const job = name && this.job(name);
    switch (event) {
      case "sent":
        if (!job.sent || fields.at < job.sent.at) job.sent = Object.assign(fields, { writer });
        break;
      case "stored":
        job.acknowledgements = adding(job.acknowledgements, fields);
        break;
      case "refused":
        job.refusals = adding(job.refusals, fields);
        break;
      case "outcome":
        job.outcomes = adding(job.outcomes, fields);
        break;
      case "start":
        job.runs = adding(job.runs, runOf(fields)).sort((a, b) => a.at - b.at);
        break;
      case "end":
        Object.assign(
          job.runs.find(({ run }) => run === fields.run),
          { endedAt: fields.at, how: fields.how },
        );
        break;
      case "step":
        job.step(fields.key).ranIn.push(fields.run);
        break;
      case "recorded":
        job.step(fields.key).results.add(fields.from);
        break;
      case "cancel":
        job.cancelAt = fields.at;
        break;
      case "state":
        job.state = fields.state;
        break;
      case "contradicted":
        job.contradictions = adding(job.contradictions, fields);
        break;
      case "entries":
        job.entries = fields.found;
        break;
      case "streamed":
        job.streamed = fields.attempts;
        job.watchedUntil = fields.at;
        break;
      case "notices":
        job.notices = fields;
        break;
      case "error":
        job.errors = adding(job.errors, fields);
        break;
      case "audited":
        job.audited = fields;
        break;
      case "record":
        job.record = fields;
        break;
      case "unfinished":
        this.unfinished.push(fields);
        break;
      case "no-slot":
        this.withoutSlot.push(name);
        break;
      case "began":
        Object.assign(this, { leaseMs: fields.leaseMs, rolling: fields.rolling });
        break;
      case "restart":
        this.restarts.push(fields);
        break;
      case "fault":
        this.faults.push(fields);
        break;
      case "crash":
        this.crashes.push(fields);
        break;
      case "finished":
        this.finishedCallers.add(writer);
        break;
      default:
        throw new Error(`${writer} logged the unknown event "${event}"`);
    }
  }
}

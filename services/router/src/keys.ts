import { rememberingLast } from "./remembering.ts";

/** The router's keys within a namespace. Ids are safe as they are, and every name is encoded. */
export const keys = {
  task: (id: string): string => `task:${id}`,
  /** Payloads that are too long to go with the record. */
  input: (id: string): string => `input:${id}`,
  output: (id: string): string => `output:${id}`,
  /** Its version is the instance's epoch. */
  instance: (id: string): string => `instance:${id}`,

  /** Task ids by their place. A queue's id is JSON, and so encoded already. */
  queue: rememberingLast((queueId) => `queue:${queueId}`),
  /** The ids of a capability's non-empty queues. */
  queues: rememberingLast((capability) => `queues:${encodeURIComponent(capability)}`),
  /** The ids that an instance has claimed, by stamp. */
  held: rememberingLast((instanceId) => `held:${instanceId}`),
  /** Instances that may hold claims, by the time from which the registry's word on them counts. */
  holders: "holders",
  /** `kind:id`, by when it is due. */
  timers: "timers",
  /** Final tasks that may move to history, by when they could. */
  archive: "archive",
  /** An identity and a capability of which it may have unfinished tasks, by about when it last submitted one. */
  askers: "askers",

  // Task ids by time of creation.
  /** Every task that is not yet in history. */
  tasks: "tasks",
  unfinished: rememberingLast((capability) => `unfinished:${encodeURIComponent(capability)}`),
  labelled: (name: string, value: string): string => `label:${encodeURIComponent(name)}=${encodeURIComponent(value)}`,
  descendants: (rootId: string): string => `tree:${rootId}`,
  /** The tasks of a trace, but for its usual root and that one's descendants. */
  traced: (traceId: string): string => `trace:${traceId}`,
  waiting: "waiting",
  /** Unfinished tasks, by the agent of their last ended attempt; and those that have gone to a fallback. */
  tried: (agent: string): string => `tried:${encodeURIComponent(agent)}`,
  fallenBack: "fallen-back",
  /** Final tasks that something keeps from history. */
  lingering: (state: string): string => `lingering:${state}`,
  /** Those of one priority, where a policy bounds them. */
  bounded: (capability: string, priority: string): string => `bounded:${priority}:${encodeURIComponent(capability)}`,
  pausedIn: (traceId: string): string => `paused:${traceId}`,
  /** `relation:id` of the tasks that its ending affects. */
  followers: (id: string): string => `followers:${id}`,
  /** When a step or a keyed child of the task last ended. */
  advanced: (id: string): string => `advanced:${id}`,
  /** The tasks that a parked one waits for, beyond those in its record. */
  parkedOn: (id: string): string => `parked-on:${id}`,
  /** Final tasks whose `onComplete` has yet to be submitted. */
  uncalled: "uncalled",
  /** Final tasks whose webhook's delivery has yet to be submitted. */
  unreported: "unreported",
  /** Names the task of a trace that the hop limit or the loop guard last stopped. */
  runaway: (strand: string): string => `runaway:${strand}`,
  /** Names the latest task that runs this one again. */
  successor: (id: string): string => `successor:${id}`,

  /** The unfinished tasks of an ordering key, in their order. */
  order: (key: string): string => `order:${encodeURIComponent(key)}`,
  idempotency: (capability: string, key: string): string =>
    `idempotency:${encodeURIComponent(capability)}:${encodeURIComponent(key)}`,
  /** The instances that a caller's session belongs to. */
  session: (owner: string, name: string): string => `session:${encodeURIComponent(owner)}:${encodeURIComponent(name)}`,
  /** How a canary has done, by its settings. */
  rollout: (capability: string, settings: string): string =>
    `rollout:${encodeURIComponent(capability)}:${encodeURIComponent(settings)}`,
  /** The keys of those, each scored by the version of the configuration under which it was last written. */
  rollouts: "rollouts",
  cache: (digest: string): string => `cache:${digest}`,

  /** Task ids by the stamp of their ending: every dead letter, and a capability's of which no alert has told. */
  deadLetters: "dead-letters",
  untold: (capability: string): string => `untold:${encodeURIComponent(capability)}`,
  deadLetter: (id: string): string => `dead-letter:${id}`,
  deadLetterAlert: (capability: string): string => `dead-letter-alert:${encodeURIComponent(capability)}`,

  /** Task ids by the stamp with which their open question was asked. */
  questions: "questions",
  /** Those of one trace, for whoever follows a single task. */
  questionsIn: (traceId: string): string => `questions:${traceId}`,
  /** When a request answered a handler's question. */
  answered: (strand: string, identity: string, requestId: string): string =>
    `answered:${strand}:${requestId}:${encodeURIComponent(identity)}`,
  /** The notices of questions that are yet to be published, in order. */
  questionNews: "question-news",

  /** What keeps a context entry, a blob, or the entries that a task wrote, from clean-up: task ids, and holds. */
  referrers: (kind: "entry" | "blob" | "writer", id: string): string => `referrers:${kind}:${id}`,
  /** The holds that outlive their tasks: dead letters' by when each began, and cached results' by when each ends. */
  holds: (holder: "letter" | "cache"): string => `holds:${holder}`,
  /** Exists while clean-up may be removing the entry, and for a while after it has. */
  removing: (entryId: string): string => `removing:${entryId}`,

  /** The names of batches, by when each was last submitted to. */
  batches: "batches",
  /** Those that are no longer known, and whose items are still being removed. */
  clearedBatches: "cleared-batches",
  /** The keys of a batch's items by their place: all of them, and those in one state. */
  batchItems: (name: string): string => `batch-items:${encodeURIComponent(name)}`,
  batchState: (name: string, state: string): string => `batch-state:${state}:${encodeURIComponent(name)}`,
  batchItem: (name: string, key: string): string => `batch-item:${encodeURIComponent(name)}:${encodeURIComponent(key)}`,
  /** Where there are tokens: whose batch it is, and the capabilities of its items. */
  batchMarks: (name: string): string => `batch-marks:${encodeURIComponent(name)}`,
  batchEnding: (name: string): string => `batch-ending:${encodeURIComponent(name)}`,

  /** What an account has spent, by measure, and a batch's limits. An account's id has its name encoded already. */
  account: (accountId: string): string => `account:${accountId}`,
  /** The unfinished tasks that spend from it. */
  spenders: (accountId: string): string => `spenders:${accountId}`,

  /** Every pause, in one record whose version guards each take. */
  pauses: "pauses",
  /** What has been learned of a caller's use of a capability, by a name that is encoded already. */
  rate: (name: string): string => `rate:${name}`,
  /** Every hold for a surge, in one record, and the tasks that wait for one. */
  heldCallers: "held-callers",
  heldTasks: (name: string): string => `held-tasks:${name}`,
  /** The ids of a capability's current attempts, where a policy limits them. */
  places: (capability: string): string => `places:${encodeURIComponent(capability)}`,
  /** The stamps of recent starts. */
  window: (quota: string): string => `window:${encodeURIComponent(quota)}`,
  /** Quotas by the time, in microseconds, up to which they are spent. */
  bars: "bars",
  /** Breakers that are not closed, by the time of their next trial in microseconds. */
  breakers: "breakers",
  /** The stamps of the attempts that have failed in a row, and the instances that made them. */
  streak: (breaker: string): string => `streak:${breaker}`,
  failing: (breaker: string): string => `failing:${breaker}`,

  /** Its version is that of a configuration that was applied lately. */
  configMark: "config-mark",
  /** The names of the workflows that may have unfinished runs, whether or not they are still declared. */
  busy: (kind: string): string => `busy:${kind}`,
  /** The names of the workflows that have a schedule, each of which has a record. */
  schedules: "schedules",
  schedule: (workflow: string): string => `schedule:${encodeURIComponent(workflow)}`,
  /** `due:workflow` of each schedule's next run, until its task is stored. */
  unstarted: "unstarted",
  /** The ids of the series, one for each probe and agent version, each of which has a record. */
  probes: "probes",
  probe: (seriesId: string): string => `probe:${seriesId}`,
  /** `due:series` of each one's next round, until its task is stored. */
  unprobed: "unprobed",

  /** When a periodic job of one replica at a time is next due, and where it stopped. */
  duty: (name: string): string => `duty:${encodeURIComponent(name)}`,
  /** Capabilities that have unfinished tasks, and that the registry does not know. */
  unregistered: "unregistered",
  /** Exists while a limit or a pause has lately held the queue. */
  restrained: (queueDigest: string): string => `restrained:${queueDigest}`,
  /** The reconciler's counts. */
  repairs: "repairs",

  /** The capabilities that have an alert, or a measure over its threshold, each of which has a record. */
  watched: "alerts:watched",
  watches: (capability: string): string => `alerts:watches:${encodeURIComponent(capability)}`,
  /** `kind:capability` by when it last showed such trouble, each of which has a record for a while. */
  alertSigns: "alerts:signs",
  alertSign: (member: string): string => `alerts:sign:${encodeURIComponent(member)}`,
  /** The news of alerts, in order, that is yet to be published, and yet to be submitted to the webhook. */
  unpublishedAlerts: "unpublished-alerts",
  unpostedAlerts: "unposted-alerts",
  /** Exists for a while once an event has been listed for the webhook. */
  postedAlert: (id: string): string => `posted-alert:${id}`,
} as const;

/** Where routers list the namespaces whose timers and holders need looking after. No user can name the empty one. */
export const directory = {
  namespace: "",
  index: "namespaces",
  demand: (capability: string) => `demand:${capability}`,
} as const;

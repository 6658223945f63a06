/** The router's keys within a namespace. Ids are safe as they are, and every name is encoded. */
export const keys = {
  task: (id: string): string => `task:${id}`,
  input: (id: string): string => `input:${id}`,
  output: (id: string): string => `output:${id}`,
  /** Its version is the instance's epoch. */
  instance: (id: string): string => `instance:${id}`,

  /** Task ids by their place. A queue's id is JSON, and so encoded already. */
  queue: (queueId: string): string => `queue:${queueId}`,
  /** The ids of a capability's non-empty queues. */
  queues: (capability: string): string => `queues:${encodeURIComponent(capability)}`,
  /** The ids that an instance has claimed, by stamp. */
  held: (instanceId: string): string => `held:${instanceId}`,
  /** Instances that may hold claims, by the time from which the registry's word on them counts. */
  holders: "holders",
  /** `kind:id`, by when it is due. */
  timers: "timers",
  /** Final tasks that may move to history, by when they could. */
  archive: "archive",

  // Task ids by time of creation.
  /** Every task that is not yet in history. */
  tasks: "tasks",
  unfinished: (capability: string): string => `unfinished:${encodeURIComponent(capability)}`,
  labelled: (name: string, value: string): string => `label:${encodeURIComponent(name)}=${encodeURIComponent(value)}`,
  descendants: (rootId: string): string => `tree:${rootId}`,
  children: (parentId: string): string => `children:${parentId}`,
} as const;

/** Where routers list the namespaces whose timers and holders need looking after. No user can name the empty one. */
export const directory = { namespace: "", index: "namespaces" } as const;

import type { Priority } from "@agent-reach/protocol";

/** Narrows which instances may take a task. A field is absent or non-empty, and lists are sorted. */
export interface Selector {
  agent?: string | undefined;
  instance?: string | undefined;
  tags?: readonly string[] | undefined;
  version?: string | undefined;
  /** Digests of the input schemas that refuse the task's input. */
  refusedBy?: readonly string[] | undefined;
  /** The instances that have declined the task lately. */
  declinedBy?: readonly string[] | undefined;
}

/** What tasks must share to stand in one queue. */
export interface Demand {
  capability: string;
  selector?: Selector | undefined;
  /** Absent for normal. */
  priority?: Exclude<Priority, "normal"> | undefined;
}

/** Equal demands give equal ids, and `demandOf` gives the demand back, so a queue needs no record. */
export function queueIdOf({ capability, selector, priority }: Demand): string {
  if (!selector && !priority) return JSON.stringify([capability]);
  const { agent, instance, tags, version, refusedBy, declinedBy } = selector ?? {};
  return JSON.stringify([capability, { priority, agent, instance, tags, version, refusedBy, declinedBy }]);
}

export function demandOf(queueId: string): Demand {
  const [capability, { priority, ...selector } = {}] = JSON.parse(queueId) as [string, (Selector & Demand)?];
  return { capability, selector: tidy(selector), priority };
}

/** Undefined for a selector that narrows nothing. */
export function tidy(selector: Selector): Selector | undefined {
  return Object.values(selector).some((value) => value !== undefined) ? selector : undefined;
}

export function describeDemand({ capability, selector = {} }: Demand): string {
  const narrowings = [
    selector.agent && `agent ${JSON.stringify(selector.agent)}`,
    selector.instance && `instance ${selector.instance}`,
    selector.tags && `tags ${JSON.stringify(selector.tags)}`,
    selector.version && `version ${JSON.stringify(selector.version)}`,
    selector.refusedBy && "a schema that accepts this input",
    selector.declinedBy && "an instance that has not declined the task",
  ].filter(Boolean);
  return JSON.stringify(capability) + (narrowings.length > 0 ? ` with ${narrowings.join(" and ")}` : "");
}

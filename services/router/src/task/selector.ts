import type { Priority } from "@agent-reach/protocol";
import { rememberingLast } from "../remembering.ts";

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

/** What the rules of the choose point know of a task. Unlike a selector, it is worked out anew each time it is queued. */
export interface Preference {
  /** The instances of its session, in order. */
  session?: readonly string[] | undefined;
  /** Those where an attempt went badly. */
  avoid?: readonly string[] | undefined;
  canary?: true | undefined;
  /** The agent whose work it follows. */
  after?: string | undefined;
  /** What its policy's expressions read of it. */
  facts?: string | undefined;
  /** It is a probe's, which passes its policy's filter: that may let only the verified through. */
  probe?: true | undefined;
}

/** What tasks must share to stand in one queue. */
export interface Demand {
  capability: string;
  selector?: Selector | undefined;
  preference?: Preference | undefined;
  /** Absent for normal. */
  priority?: Exclude<Priority, "normal"> | undefined;
}

const plainQueueId = rememberingLast((capability) => JSON.stringify([capability]));

/** Equal demands give equal ids, and `demandOf` gives the demand back, so a queue needs no record. */
export function queueIdOf({ capability, selector, preference, priority }: Demand): string {
  if (!selector && !priority && !preference) return plainQueueId(capability);
  const { agent, instance, tags, version, refusedBy, declinedBy } = selector ?? {};
  const narrowing = { priority, agent, instance, tags, version, refusedBy, declinedBy };
  if (!preference) return JSON.stringify([capability, narrowing]);
  const { session, avoid, canary, after, facts, probe } = preference;
  return JSON.stringify([capability, narrowing, { session, avoid, canary, after, facts, probe }]);
}

export function demandOf(queueId: string): Demand {
  const parts = JSON.parse(queueId) as [string, (Selector & Pick<Demand, "priority">)?, Preference?];
  const [capability, { priority, ...selector } = {}, preference] = parts;
  return { capability, selector: tidy(selector), preference, priority };
}

/** Undefined for a selector or a preference that says nothing. */
export function tidy<Fields extends Selector | Preference>(fields: Fields): Fields | undefined {
  return Object.values(fields).some((value) => value !== undefined) ? fields : undefined;
}

export function prefer<Field extends keyof Preference>(demand: Demand, field: Field, value: Preference[Field]): void {
  if (demand.preference?.[field] !== value) demand.preference = tidy({ ...demand.preference, [field]: value });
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

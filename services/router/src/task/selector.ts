/** Narrows which instances may take a task. A field is absent or non-empty, and lists are sorted. */
export interface Selector {
  agent?: string | undefined;
  instance?: string | undefined;
  tags?: readonly string[] | undefined;
  version?: string | undefined;
  /** Digests of the input schemas that refuse the task's input. */
  refusedBy?: readonly string[] | undefined;
}

/** What tasks must share to stand in one queue. */
export interface Demand {
  capability: string;
  selector?: Selector | undefined;
}

/** Equal demands give equal ids, and `demandOf` gives the demand back, so a queue needs no record. */
export function queueIdOf({ capability, selector }: Demand): string {
  if (!selector) return JSON.stringify([capability]);
  const { agent, instance, tags, version, refusedBy } = selector;
  return JSON.stringify([capability, { agent, instance, tags, version, refusedBy }]);
}

export function demandOf(queueId: string): Demand {
  const [capability, selector] = JSON.parse(queueId) as [string, Selector?];
  return { capability, selector };
}

export function describeDemand({ capability, selector = {} }: Demand): string {
  const narrowings = [
    selector.agent && `agent ${JSON.stringify(selector.agent)}`,
    selector.instance && `instance ${selector.instance}`,
    selector.tags && `tags ${JSON.stringify(selector.tags)}`,
    selector.version && `version ${JSON.stringify(selector.version)}`,
    selector.refusedBy && "a schema that accepts this input",
  ].filter(Boolean);
  return JSON.stringify(capability) + (narrowings.length > 0 ? ` with ${narrowings.join(" and ")}` : "");
}

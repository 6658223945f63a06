import { otherName, type TotalName } from "@agent-reach/protocol";
import { RunningSums, Sums } from "./sums.ts";

/** What one replica tells apart. Past these, `otherName` stands in. */
export const tallyLimits = {
  /** For the running sums, which are never forgotten: namespaces, and capabilities in all of them together. */
  namespaces: 1_000,
  capabilities: 5_000,
  /** Edges in use: in one namespace, and in all. As many again keep their capability, and lose their other names. */
  edgesInNamespace: 5_000,
  edges: 20_000,
  /** An edge that has counted nothing for this long gives up its place. */
  idleMs: 10 * 60_000,
};

/** One caller's use of one capability at one agent. */
export class Edge {
  readonly namespace: string;
  readonly capability: string;
  readonly caller: string;
  readonly agent: string;
  readonly running: RunningSums;
  /** Since the last flush. */
  readonly changes = new Sums();
  /** When changes were last taken from it. */
  takenAt = 0;
  changed = false;

  constructor(namespace: string, capability: string, caller: string, agent: string, running: RunningSums) {
    this.namespace = namespace;
    this.capability = capability;
    this.caller = caller;
    this.agent = agent;
    this.running = running;
  }

  add(name: TotalName, amount = 1): void {
    this.changes[name] += amount;
    this.running[name] += amount;
  }

  time(name: "wait" | "run", ms: number): void {
    this.changes[name].add(ms);
    this.running[name].add(ms);
  }
}

interface Edges {
  size: number;
  /** By capability, caller and agent: nested, since a joined key would be a new string for each count. */
  named: Map<string, Map<string, Map<string, Edge>>>;
}

/** One replica's counts, for both Prometheus and the context hub. It outlives the replica's spaces. */
export class Tally {
  readonly #limits: typeof tallyLimits;
  readonly #running = new Map<string, Map<string, RunningSums>>();
  readonly #byNamespace = new Map<string, Edges>();
  /** Those that have no changes, the longest idle first. */
  readonly #resting = new Set<Edge>();
  #changed: Edge[] = [];
  #capabilities = 0;
  #edges = 0;

  constructor(limits = tallyLimits) {
    this.#limits = limits;
  }

  /** The edge to count on. Ask for it each time: that is what marks it for the next flush. */
  edge(namespace: string, capability: string, caller: string, agent: string): Edge {
    const edge =
      this.#find(namespace, capability, caller, agent) ?? this.#withinLimits(namespace, capability, caller, agent);
    if (!edge.changed) {
      edge.changed = true;
      this.#changed.push(edge);
      this.#resting.delete(edge);
    }
    return edge;
  }

  /** For what only Prometheus is told. */
  runningOf(namespace: string, capability: string): RunningSums {
    let sums = this.#running.get(namespace)?.get(capability);
    if (sums) return sums;
    if (!this.#running.has(namespace) && this.#running.size >= this.#limits.namespaces) namespace = otherName;
    const known = within(this.#running, namespace);
    if (capability !== "" && !known.has(capability) && this.#capabilities >= this.#limits.capabilities) {
      capability = otherName;
    }
    sums = known.get(capability);
    if (sums) return sums;
    sums = new RunningSums(namespace, capability);
    known.set(capability, sums);
    this.#capabilities++;
    return sums;
  }

  /** The sums since the process began, one for each namespace and capability. They only rise. */
  *running(): Iterable<Readonly<RunningSums>> {
    for (const ofNamespace of this.#running.values()) yield* ofNamespace.values();
  }

  /** Gives what `read` makes of each edge that has changed, and starts their changes anew. */
  takeChanges<Change>(now: number, read: (edge: Edge) => Change): Change[] {
    for (const edge of this.#resting) {
      if (now - edge.takenAt < this.#limits.idleMs) break;
      this.#forget(edge);
    }
    const changed = this.#changed;
    this.#changed = [];
    return changed.map((edge) => {
      const change = read(edge);
      edge.changes.clear();
      edge.changed = false;
      edge.takenAt = now;
      this.#resting.add(edge);
      return change;
    });
  }

  #find(namespace: string, capability: string, caller: string, agent: string): Edge | undefined {
    return this.#byNamespace.get(namespace)?.named.get(capability)?.get(caller)?.get(agent);
  }

  #withinLimits(namespace: string, capability: string, caller: string, agent: string): Edge {
    const { edges, edgesInNamespace } = this.#limits;
    const fullness = Math.max(this.#edges / edges, (this.#byNamespace.get(namespace)?.size ?? 0) / edgesInNamespace);
    // An empty name says that there was none, which stays true.
    if (fullness >= 1) [caller, agent] = [otherName, agent && otherName];
    if (fullness >= 2) capability &&= otherName;
    // No user can name the empty namespace, and the hub is not told of it.
    if (this.#edges >= 3 * edges && !this.#byNamespace.has(namespace)) namespace = "";
    return this.#find(namespace, capability, caller, agent) ?? this.#make(namespace, capability, caller, agent);
  }

  #make(namespace: string, capability: string, caller: string, agent: string): Edge {
    const edge = new Edge(namespace, capability, caller, agent, this.runningOf(namespace || otherName, capability));
    const edges: Edges = this.#byNamespace.get(namespace) ?? { size: 0, named: new Map() };
    this.#byNamespace.set(namespace, edges);
    within(within(edges.named, capability), caller).set(agent, edge);
    edges.size++;
    this.#edges++;
    return edge;
  }

  #forget(edge: Edge): void {
    const edges = this.#byNamespace.get(edge.namespace) as Edges;
    const byCaller = within(edges.named, edge.capability);
    const byAgent = within(byCaller, edge.caller);
    byAgent.delete(edge.agent);
    if (byAgent.size === 0) byCaller.delete(edge.caller);
    if (byCaller.size === 0) edges.named.delete(edge.capability);
    if (--edges.size === 0) this.#byNamespace.delete(edge.namespace);
    this.#edges--;
    this.#resting.delete(edge);
  }
}

function within<Value>(maps: Map<string, Map<string, Value>>, name: string): Map<string, Value> {
  const map = maps.get(name) ?? new Map<string, Value>();
  maps.set(name, map);
  return map;
}

import { type Limits, messageOf, orchestratorAgent, type Principal, pause } from "@agent-reach/protocol";
import { WorkflowService } from "@agent-reach/protocol/workflow";
import type { Agent } from "@agent-reach/sdk";
import { type Connection, connectVerbatim, type VerbatimMesh } from "@agent-reach/sdk/verbatim";
import type { Log, Loops } from "@agent-reach/service-kit";
import { Definitions } from "./definitions.ts";
import { handlerOf } from "./handler.ts";

export interface TenantParts {
  url: string;
  token: string | undefined;
  namespace: string;
  routers: Connection;
  limits: Limits;
  loops: Loops;
  log: Log;
}

/** A run holds a slot only between its waits, so this bounds how many start in one turn, and not how many there are. */
const concurrency = 64;
/** The most that a card may have. */
const maxOffered = 1000;
const retryMs = 500;
/** A namespace with nothing to offer is still looked at, since a router that was cut off may yet accept a run. */
const maxRestMs = 10 * 60_000;

/**
 * The orchestrator's agent in one namespace, which is attached only while there is something to offer: the declared
 * workflows, and removed ones that still have runs. Its card has their bare names. The registry describes them from
 * the configuration, so that a stricter schema is never held against a run that has begun.
 */
export class Tenant {
  /** False from a failure to follow the configuration until the next success. */
  #inStep = false;
  readonly #parts: TenantParts;
  readonly #principal: Principal;
  readonly #definitions: Definitions;
  #mesh: VerbatimMesh | undefined;
  #agent: Agent | undefined;
  #offered = "";
  #drained = false;
  #changed = new AbortController();

  constructor(parts: TenantParts) {
    this.#parts = parts;
    this.#principal = { namespace: parts.namespace, identity: orchestratorAgent };
    this.#definitions = new Definitions(parts.routers, this.#principal);
    parts.loops.run("offering workflows", this.#follow());
  }

  get ready(): boolean {
    return this.#drained || (this.#inStep && this.#agent?.healthy !== false);
  }

  configChanged(): void {
    this.#changed.abort();
  }

  /** Runs that wait are parked at once, and the others as soon as they wait. */
  async leave(): Promise<void> {
    const mesh = this.#mesh;
    [this.#mesh, this.#agent, this.#offered] = [undefined, undefined, ""];
    await mesh?.close({ timeoutMs: Math.floor(this.#parts.limits.shutdownMs / 2) });
  }

  async #follow(): Promise<void> {
    const { loops, limits, log } = this.#parts;
    loops.signal.addEventListener("abort", () => this.#changed.abort());
    let restMs = limits.heartbeatMs;
    let failing = false;
    while (!loops.signal.aborted && !this.#drained) {
      this.#changed = new AbortController();
      try {
        await this.#offer(await this.#namesToOffer());
        failing = false;
      } catch (error) {
        if (!failing && !loops.signal.aborted)
          log.warn(`offering workflows failed, and will be retried: ${messageOf(error)}`);
        failing = true;
      }
      this.#inStep = !failing;
      await pause(failing ? retryMs : restMs, this.#changed.signal);
      restMs = this.#agent || this.#changed.signal.aborted ? limits.heartbeatMs : Math.min(2 * restMs, maxRestMs);
    }
    await this.leave();
  }

  /** In this order, so that a run which was accepted before its workflow's removal is listed. */
  async #namesToOffer(): Promise<string[]> {
    const { routers, loops } = this.#parts;
    const declared = await this.#definitions.latest();
    const options = { principal: this.#principal, signal: loops.signal };
    const { names } = await routers.unary(WorkflowService.method.listRunningWorkflows, {}, options);
    return [...new Set([...declared.keys(), ...names])].slice(0, maxOffered).sort();
  }

  async #offer(names: string[]): Promise<void> {
    const { url, token, namespace, loops, log } = this.#parts;
    if (names.length === 0) return this.leave();
    const offered = JSON.stringify(names);
    if (offered === this.#offered || this.#drained) return;
    this.#mesh ??= await connectVerbatim({ url, token, namespace, identity: orchestratorAgent });
    if (loops.signal.aborted) return;
    const mesh = this.#mesh;
    const capabilities = Object.fromEntries(
      // A run that starts again repeats no step, so even one that is exactly once may be parked.
      names.map((name) => [name, { idempotent: true, handler: handlerOf(name, this.#definitions, mesh) }]),
    );
    if (this.#agent) await this.#agent.update({ capabilities });
    else {
      const description = "Runs the namespace's workflows";
      const onError = (error: Error): void => log.warn(`the orchestrator's agent: ${error.message}`);
      const card = { name: orchestratorAgent, description, concurrency, capabilities };
      this.#watch(await mesh.serve({ ...card, drainOnSigterm: false, onError }));
    }
    this.#offered = offered;
  }

  #watch(agent: Agent): void {
    this.#agent = agent;
    void agent.closed.then((reason) => {
      if (this.#agent !== agent) return;
      [this.#agent, this.#offered] = [undefined, ""];
      if (reason !== "drained") return;
      this.#drained = true;
      this.#parts.log.warn("an operator has drained this orchestrator; it runs no workflow here until it is restarted");
      this.configChanged();
    });
  }
}

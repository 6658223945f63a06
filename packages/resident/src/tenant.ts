import type { Policies } from "@agent-reach/config/policies";
import { type Limits, messageOf, type Principal, pause, type TlsOptions } from "@agent-reach/protocol";
import { ResidentService } from "@agent-reach/protocol/resident";
import type { Agent } from "@agent-reach/sdk";
import { type Connection, connectVerbatim, type VerbatimMesh } from "@agent-reach/sdk/verbatim";
import type { Log, Loops } from "@agent-reach/service-kit";
import { Definitions } from "./definitions.ts";
import type { Occupant, Role } from "./role.ts";

export interface TenantParts {
  role: Role;
  url: string;
  token: string | undefined;
  tls: TlsOptions | false;
  namespace: string;
  routers: Connection;
  limits: Limits;
  loops: Loops;
  log: Log;
}

/** The most that a card may have. */
const maxOffered = 1000;
const retryMs = 500;
/** A namespace with nothing to offer is still looked at, since a router that was cut off may yet accept a task. */
const maxRestMs = 10 * 60_000;

/**
 * A resident's agent in one namespace, which is attached only while there is something to offer: the declared
 * capabilities, and removed ones that still have tasks. Its card has their bare names. The registry describes them from
 * the configuration, so that a stricter schema is never held against a task that has begun.
 */
export class Tenant {
  /** False from a failure to follow the configuration until the next success. */
  #inStep = false;
  readonly #parts: TenantParts;
  readonly #principal: Principal;
  readonly #definitions: Definitions;
  #stay: { mesh: VerbatimMesh; occupant: Occupant } | undefined;
  #agent: Agent | undefined;
  #offered = "";
  #drained = false;
  #changed = new AbortController();

  constructor(parts: TenantParts) {
    this.#parts = parts;
    this.#principal = { namespace: parts.namespace, identity: parts.role.resident.agent };
    this.#definitions = new Definitions(parts.routers, this.#principal);
    parts.loops.run(`offering ${parts.role.resident.noun}s`, this.#follow());
  }

  get ready(): boolean {
    return this.#drained || (this.#inStep && this.#agent?.healthy !== false);
  }

  configChanged(): void {
    this.#changed.abort();
  }

  /** Tasks that wait are parked at once, and the others as soon as they wait. */
  async leave(): Promise<void> {
    const stay = this.#stay;
    [this.#stay, this.#agent, this.#offered] = [undefined, undefined, ""];
    await stay?.mesh.close({ timeoutMs: Math.floor(this.#parts.limits.shutdownMs / 2) });
    await stay?.occupant.close?.();
  }

  async #follow(): Promise<void> {
    const { role, loops, limits, log } = this.#parts;
    loops.signal.addEventListener("abort", () => this.#changed.abort());
    let restMs = limits.heartbeatMs;
    let failing = false;
    while (!loops.signal.aborted && !this.#drained) {
      this.#changed = new AbortController();
      try {
        await this.#offer();
        failing = false;
      } catch (error) {
        if (!failing && !loops.signal.aborted)
          log.warn(`offering ${role.resident.noun}s failed, and will be retried: ${messageOf(error)}`);
        failing = true;
      }
      this.#inStep = !failing;
      await pause(failing ? retryMs : restMs, this.#changed.signal);
      restMs = this.#agent || this.#changed.signal.aborted ? limits.heartbeatMs : Math.min(2 * restMs, maxRestMs);
    }
    await this.leave();
  }

  /** After the configuration has been read, so that a task which was accepted before its removal is listed. */
  async #namesToOffer({ workflows, actions }: Policies): Promise<string[]> {
    const { role, routers, loops } = this.#parts;
    const { kind } = role.resident;
    const options = { principal: this.#principal, signal: loops.signal };
    const { names } = await routers.unary(ResidentService.method.listBusyCapabilities, { kind }, options);
    const declared = kind === "Workflow" ? workflows : actions;
    return [...new Set([...declared.keys(), ...names])].slice(0, maxOffered).sort();
  }

  async #offer(): Promise<void> {
    const { role, loops, log } = this.#parts;
    const names = await this.#namesToOffer(await this.#latest());
    if (names.length === 0) return this.leave();
    if (this.#drained) return;
    this.#stay ??= await this.#settleIn();
    if (loops.signal.aborted) return;
    const { mesh, occupant } = this.#stay;
    const offered = JSON.stringify(names.map((name) => [name, occupant.repeatable(name)]));
    if (offered === this.#offered) return;
    const capabilities = Object.fromEntries(
      names.map((name) => [name, { idempotent: occupant.repeatable(name), handler: occupant.handlerOf(name) }]),
    );
    if (this.#agent) await this.#agent.update({ capabilities });
    else {
      const { resident, description, concurrency } = role;
      const onError = (error: Error): void => log.warn(`the ${resident.service}'s agent: ${error.message}`);
      const card = { name: resident.agent, description, concurrency, capabilities };
      this.#watch(await mesh.serve({ ...card, drainOnSigterm: false, onError }));
    }
    this.#offered = offered;
  }

  async #settleIn(): Promise<{ mesh: VerbatimMesh; occupant: Occupant }> {
    const { role, url, token, tls, namespace, log } = this.#parts;
    const policies = await this.#latest();
    const mesh = await connectVerbatim({ url, token, tls, namespace, identity: role.resident.agent });
    const occupant = role.settleIn({ namespace, mesh, log, latest: () => this.#latest() });
    occupant.follow?.(policies);
    return { mesh, occupant };
  }

  async #latest(): Promise<Policies> {
    const policies = await this.#definitions.latest();
    this.#stay?.occupant.follow?.(policies);
    return policies;
  }

  #watch(agent: Agent): void {
    this.#agent = agent;
    void agent.closed.then((reason) => {
      if (this.#agent !== agent) return;
      [this.#agent, this.#offered] = [undefined, ""];
      if (reason !== "drained") return;
      this.#drained = true;
      const { service, noun } = this.#parts.role.resident;
      this.#parts.log.warn(`an operator has drained this ${service}; it runs no ${noun} here until it is restarted`);
      this.configChanged();
    });
  }
}

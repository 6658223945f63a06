import { TaskNotFoundError } from "@a2a-js/sdk/errors";
import { hasReason, isId, lacking, matchesAny, quote, ReachError, type TraceContext } from "@agent-reach/protocol";
import type { CapabilityInfo, Identity, TaskInfo } from "@agent-reach/sdk";
import type { VerbatimMesh } from "@agent-reach/sdk/verbatim";

/** One request to one capability's endpoint. Nothing outlasts it. */
export class Visit {
  /** Acts with the request's token. */
  readonly mesh: VerbatimMesh;
  readonly capability: string;
  /** Ends the waiting, and never the task. */
  readonly signal: AbortSignal;
  /** The header `Idempotency-Key`. */
  readonly idempotencyKey: string | undefined;
  /** The headers `traceparent` and `tracestate`. */
  readonly traceContext: TraceContext | null;
  #who: Promise<Identity> | undefined;

  constructor(
    mesh: VerbatimMesh,
    capability: string,
    signal: AbortSignal,
    headers: Pick<Visit, "idempotencyKey" | "traceContext">,
  ) {
    this.mesh = mesh;
    this.capability = capability;
    this.signal = signal;
    this.idempotencyKey = headers.idempotencyKey;
    this.traceContext = headers.traceContext;
  }

  who(): Promise<Identity> {
    this.#who ??= this.mesh.whoami();
    return this.#who;
  }

  /** The version that a call would get. Who lacks the right is not told whether it exists. */
  async offering(): Promise<CapabilityInfo> {
    const { capability } = this;
    // A "*" in a name is only a character, and in a pattern must be a whole segment.
    const only = capability.includes("*") ? undefined : [capability];
    const offering = (await this.mesh.callable({ only, offline: true })).find(({ name }) => name === capability);
    if (offering) return offering;
    const { identity, rights } = await this.who();
    if (rights && !matchesAny(rights.call, capability)) throw lacking(identity, "call", capability);
    const message = `there is no capability ${quote(capability)} that ${quote(identity)} may call`;
    throw new ReachError("UNKNOWN_CAPABILITY", `${message}; see "reach capabilities", and the callers of its policy`);
  }

  /** A2A has one answer for a task that does not exist and for one that is somebody else's. */
  async task(id: string): Promise<TaskInfo> {
    try {
      const info = isId(id) ? await this.mesh.task(id).get({ payloads: false }) : undefined;
      if (info && [info.capability, info.fallbackFrom].includes(this.capability)) return info;
    } catch (error) {
      if (!hasReason(error, "NOT_FOUND") && !hasReason(error, "PERMISSION_DENIED")) throw error;
    }
    throw new TaskNotFoundError(`${quote(this.capability)} has no task ${quote(id)} that you may read`);
  }
}

import {
  awaitStartFeature,
  checkId,
  fromFailure,
  hasReason,
  type Principal,
  ReachError,
  restFeature,
  toFailure,
} from "@agent-reach/protocol";
import type { AttachRequest, HeldAttempt } from "@agent-reach/protocol/agent";
import { type Call, serverStopping } from "@agent-reach/service-kit";
import { v7 as uuid } from "uuid";
import { checkCard } from "../access/card-rights.ts";
import type { Card } from "../fleet/card.ts";
import { keys } from "../keys.ts";
import type { Scope } from "../scope.ts";
import { Link } from "../streams/link.ts";
import { welcomeOf } from "../streams/welcome.ts";
import type { Timers } from "../timers.ts";
import { Attachment, type AttachmentParts } from "./attachment.ts";
import { attemptOver } from "./attempts.ts";
import type { Epochs } from "./epochs.ts";
import type { Evictions } from "./evictions.ts";
import type { Registration } from "./leases.ts";
import type { AgentLink, AgentStream } from "./outbox.ts";
import { Turnstile } from "./turnstile.ts";

interface Parts extends AttachmentParts {
  epochs: Epochs;
  evictions: Evictions;
  timers: Timers;
}

interface Arrival {
  welcome: ReturnType<typeof welcomeOf>;
  /** Set where there are tokens. */
  agent: string | undefined;
  registration: Registration;
}

const tickMs = 50;
const reconcileMs = 1000;
const maxHeld = 1_000_000;
/**
 * An instance that is being let in holds a call to the registry and several to the store. Thousands at once would
 * hold them all for seconds, and none would be welcomed before the last.
 */
const maxOpening = 200;
const maxOpeningMs = 1000;

/** Sees instances in and out, and keeps their clocks running in between. */
export class Reception {
  readonly #scope: Scope;
  readonly #parts: Parts;
  readonly #turnstile = new Turnstile(maxOpening, maxOpeningMs);

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
  }

  start(): void {
    const { loops } = this.#scope;
    const { attachments } = this.#parts;
    loops.every("timing attempts", tickMs, () => {
      const now = performance.now();
      for (const { attempts } of attachments.all()) attempts.tick(now);
    });
    loops.every("checking claims", reconcileMs, async () => {
      await Promise.all([...attachments.all()].map(({ attempts }) => attempts.audit.run()));
    });
  }

  attach(stream: AgentStream, { principal, signal }: Call): void {
    let attachment: Attachment | undefined;
    const link: AgentLink = new Link(stream, signal, this.#scope.limits, (frame) => {
      if (attachment) return attachment.receive(frame);
      // The epoch is raised before any wait, since that is what ends the instance's grace.
      const opening = this.#arrive(principal, frame).then((arrival) =>
        this.#turnstile.pass(async () => {
          // One that gave up waiting has a lease in which to try again.
          if (!link.open) return;
          attachment = await this.#open(link, signal, principal, frame, arrival);
          if (link.open) attachment.receive(frame);
        }),
      );
      link.holdFor(opening.catch((error) => link.end(fromFailure(toFailure(error)))));
    });
  }

  async #arrive(principal: Principal, { hello, instance, drain }: AttachRequest): Promise<Arrival> {
    const welcome = welcomeOf(hello, this.#scope.replica, this.#scope.limits);
    if (!instance?.card)
      throw new ReachError("INVALID_ARGUMENT", "the first frame must hold `instance`, with its card");
    const instanceId = instance.id || uuid();
    checkId("the instance", instanceId);
    const { card, host, pid } = instance;
    await checkCard(this.#parts, principal, card);
    const agent = principal.grant && card.name;
    const epoch = await this.#parts.epochs.attach(instanceId, agent);
    return { welcome, agent, registration: { instanceId, epoch, card, host, pid, draining: drain } };
  }

  async #open(
    link: AgentLink,
    closed: AbortSignal,
    principal: Principal,
    { hello, instance }: AttachRequest,
    { welcome, agent, registration }: Arrival,
  ): Promise<Attachment> {
    const { attachments } = this.#parts;
    const { instanceId } = registration;
    let attachment: Attachment | undefined;
    try {
      attachments.get(instanceId)?.supersede();
      const completed = await this.#register(registration);
      attachment = new Attachment(this.#scope, this.#parts, { link, principal }, registration, completed);
      attachment.awaitsStart = hello?.features.includes(awaitStartFeature) === true;
      attachment.obeysRests = hello?.features.includes(restFeature) === true;
      const over = await this.#takeOver(attachment, instance?.attempts ?? []);
      link.send({ welcome });
      link.welcomed = true;
      for (const fence of over) attachment.outbox.abort(fence, attemptOver);
      if (link.open) attachment.enlist();
      return attachment;
    } finally {
      const leave = (): void => {
        if (attachment) attachments.remove(attachment);
        // This replica's stopping says nothing about the instance, so its lease protects it, as after a crash.
        if (closed.reason === serverStopping) return;
        const detached = this.#detach(registration, agent);
        this.#scope.loops.run(`detaching instance ${instanceId}`, detached);
        // So that by the time an agent's `close` resolves, the registry lists it as gone.
        link.endAfter(detached);
      };
      if (closed.aborted) leave();
      else closed.addEventListener("abort", leave);
    }
  }

  /** While the registry is away, an instance that it last listed can still move here from a router that died. */
  async #register(registration: Registration): Promise<Card> {
    try {
      return await this.#parts.leases.register(registration);
    } catch (error) {
      const listed = this.#parts.roster.current.members.get(registration.instanceId);
      const { name: agent, capabilities = [] } = registration.card ?? {};
      const offered = listed && listed.card.agent === agent ? listed.card.offerings : undefined;
      // The listed card is then used, so it must hold nothing that this stream's token was not checked for.
      const known = offered?.size === capabilities.length && capabilities.every(({ name }) => offered.has(name));
      if (hasReason(error, "UNAVAILABLE") && listed && known) return listed.card;
      throw error;
    }
  }

  /** Held and named, an attempt is kept; held only, it is lost. Gives the fences of those that are named only. */
  async #takeOver(attachment: Attachment, named: HeldAttempt[]): Promise<Iterable<string>> {
    const { reader, evictions } = this.#parts;
    const unmatched = new Map(named.map((attempt) => [attempt.fence, attempt]));
    const claims = await reader.range({ index: keys.held(attachment.id), limit: maxHeld });
    await Promise.all(
      claims.map(async ({ member: id, score: stamp }) => {
        const attempt = unmatched.get(String(stamp));
        if (!attempt) return evictions.lose(id, stamp, attachment.id, "it came back without it", attachment.fence);
        const task = await reader.task(id);
        if (task?.claim?.stamp !== stamp) return;
        unmatched.delete(attempt.fence);
        attachment.attempts.adopt(
          task,
          task.claim,
          attachment.card.offerings.get(task.record.capability),
          attempt.suspended,
        );
      }),
    );
    return unmatched.keys();
  }

  /** If either call fails, the lease runs out and does the same. */
  async #detach({ instanceId, epoch }: Registration, agent: string | undefined): Promise<void> {
    const { epochs, leases, timers } = this.#parts;
    // The grace is stored first: a holder that the registry no longer lists is otherwise evicted at once.
    const graceEnds = await epochs.detach(instanceId, epoch, agent);
    if (graceEnds !== undefined) timers.expect(graceEnds);
    await leases.deregister(instanceId, epoch);
  }
}

import { maxTimerMs, messageOf, pause, quote, ReachError } from "@agent-reach/protocol";
import type { Connection } from "../connection/connection.ts";
import { currentTask, outsideTask } from "../connection/current-task.ts";
import { broadcastTopic, type Notices } from "../notices/notices.ts";
import type { LiveSubscription } from "../notices/subscription.ts";
import { callback, checkOptions, flag, milliseconds, name, record, withDefaults } from "../values/options.ts";
import { buildCard, cardRules } from "./card.ts";
import type { CardOptions, Schemas, ServeOptions } from "./definition.ts";
import { Instance } from "./instance.ts";
import type { Runner } from "./runner.ts";
import { onSigterm } from "./sigterm.ts";

export interface CloseOptions {
  /** How long handlers get to finish, by default the agent's `drainTimeoutMs`. Then their tasks are handed back. */
  timeoutMs?: number | undefined;
}

/** By `close`, by SIGTERM, by an operator's `reach drain`, or because the mesh would no longer have it. */
export type CloseReason = "closed" | "sigterm" | "drained" | "refused";

/** One running instance of an agent. */
export interface Agent {
  /** What a task's `instance` option takes. */
  readonly id: string;
  /** False while it has no live stream to a router. It reconnects by itself. */
  readonly healthy: boolean;
  /** Resolves once it has left the mesh, however that came about. It never rejects. */
  readonly closed: Promise<CloseReason>;
  /** Replaces these parts of its card, and resolves once every router has them. A refused card changes nothing. */
  update<Inputs extends Schemas, Outputs extends Schemas>(parts: CardOptions<Inputs, Outputs>): Promise<void>;
  /**
   * Takes no more work, parks its suspended handlers, lets the others finish, and leaves the mesh. In one of its own
   * handlers, or its `onBroadcast`, it only begins to.
   */
  close(options?: CloseOptions): Promise<void>;
}

export interface AgentParts {
  connection: Connection;
  runner: Runner;
  notices: Notices;
  onClosed(agent: ServedAgent, reason: CloseReason): void;
}

const defaultDrainMs = 30_000;
/** Up to the longest that a timer can wait. */
const drainTimeout = milliseconds(0, maxTimerMs);

export function checkCloseOptions(options: CloseOptions): void {
  checkOptions("close", options, { timeoutMs: drainTimeout });
}

const serveRules = {
  ...cardRules,
  name,
  drainTimeoutMs: drainTimeout,
  drainOnSigterm: flag,
  onBroadcast: callback,
  onError: callback,
};

export class ServedAgent implements Agent {
  readonly id: string;
  readonly closed: Promise<CloseReason>;
  readonly #parts: AgentParts;
  readonly #options: ServeOptions;
  readonly #instance: Instance;
  #subscribing: Promise<LiveSubscription> | undefined;
  #broadcasts: LiveSubscription | undefined;
  #updates: Promise<unknown> = Promise.resolve();
  /** Set once it has begun to leave. */
  #reason: CloseReason | undefined;
  #resolveClosed: ((reason: CloseReason) => void) | undefined;
  #ignoreSigterm: (() => void) | undefined;

  constructor(parts: AgentParts, options: ServeOptions) {
    checkOptions("serve", options, serveRules);
    name('option "name" of serve', options.name);
    record('option "capabilities" of serve', options.capabilities);
    this.#parts = parts;
    this.#options = { ...options };
    const card = buildCard(options.name, this.#options);
    this.#instance = new Instance(parts.connection, parts.runner, card, {
      report: (error) => this.#report(error),
      dismissed: (reason) => void this.#dismiss(reason),
    });
    this.id = this.#instance.id;
    this.closed = new Promise((resolve) => (this.#resolveClosed = resolve));
  }

  get healthy(): boolean {
    return this.#instance.live;
  }

  async open(): Promise<void> {
    const { onBroadcast, drainOnSigterm = true } = this.#options;
    if (drainOnSigterm) this.#ignoreSigterm = onSigterm(() => this.#dismiss("sigterm"));
    const onError = (error: unknown): void => this.#report(error);
    this.#subscribing = onBroadcast && this.#parts.notices.open(broadcastTopic, onBroadcast, { onError });
    try {
      [, this.#broadcasts] = await Promise.all([this.#instance.open(), this.#subscribing]);
    } catch (error) {
      await this.close({ timeoutMs: 0 });
      throw error;
    }
  }

  async update(parts: object): Promise<void> {
    checkOptions<CardOptions>("update", parts, cardRules);
    const given = { ...parts };
    const replace = (): Promise<void> =>
      this.#instance.replaceCard(buildCard(this.#options.name, withDefaults(this.#instance.card.options, given)));
    const updated = this.#updates.then(replace);
    this.#updates = updated.catch(() => {});
    await updated;
  }

  async close(options: CloseOptions = {}): Promise<void> {
    checkCloseOptions(options);
    const closed = outsideTask(() => this.#leave("closed", options.timeoutMs));
    // A handler that waited would wait for itself.
    if (!this.isHandling) await closed;
  }

  /** Whether this is called from one of its handlers that is still at work. */
  get isHandling(): boolean {
    if (this.#broadcasts?.isHandling) return true;
    const task = currentTask(this.#parts.connection.namespace);
    return task !== undefined && !task.ending && this.#instance.holds(task.fence);
  }

  /** A drain that has begun keeps its deadline. */
  #dismiss(reason: CloseReason): Promise<unknown> {
    return this.#reason ? this.closed : this.#leave(reason);
  }

  async #leave(reason: CloseReason, timeoutMs = this.#options.drainTimeoutMs ?? defaultDrainMs): Promise<void> {
    this.#reason ??= reason;
    // A subscription that failed to open was reported by `open`.
    const unsubscribed = this.#subscribing?.then((subscription) => subscription.close()).catch(() => {});
    const over = new AbortController();
    const unsubscribedInTime = Promise.race([unsubscribed, pause(timeoutMs, over.signal)]);
    await Promise.all([this.#instance.drain(timeoutMs), unsubscribedInTime]);
    over.abort();
    this.#ignoreSigterm?.();
    this.#ignoreSigterm = undefined;
    this.#parts.onClosed(this, this.#reason);
    this.#resolveClosed?.(this.#reason);
  }

  #report(trouble: unknown): void {
    const { name: agent, onError } = this.#options;
    const warn = (error: unknown): void =>
      process.emitWarning(`agent ${quote(agent)}: ${messageOf(error)}`, "ReachWarning");
    const error =
      trouble instanceof ReachError
        ? trouble
        : new ReachError("HANDLER_FAILED", messageOf(trouble), { cause: trouble });
    // Later, so that nothing that it does or throws can disturb the stream.
    Promise.resolve(error)
      .then(onError ?? warn)
      .catch(warn);
  }
}

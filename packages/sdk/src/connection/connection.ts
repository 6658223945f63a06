import { setMaxListeners } from "node:events";
import {
  backoffMs,
  Channel,
  type Credentials,
  defaultLimits,
  hasReason,
  isServerStopping,
  NoAnswer,
  type Principal,
  pause,
  ReachError,
  type RequestInit,
  type ResponseOf,
} from "@agent-reach/protocol";
import type { DescMethod } from "@bufbuild/protobuf";
import { Blobs } from "../payloads/blobs.ts";
import { onAbort } from "./abort.ts";
import { type ActOptions, currentTask, outsideTask, refuseUnderTest } from "./current-task.ts";
import type { Settings } from "./settings.ts";

export interface RequestOptions {
  /** For a stream whose reader reports its own wait. While any other is open, the handler that reads it is not parked. */
  suspends?: boolean | undefined;
  /** Aborting it fails the call with `CANCELED`. */
  signal?: AbortSignal | undefined;
  /** By default `self`. */
  principal?: Principal | undefined;
  /** `UNAVAILABLE` is thrown once every router has been tried and this long has passed with no answer. */
  patienceMs?: number | undefined;
}

/** What routers say of themselves in a `Welcome`. */
export interface RouterLimits {
  leaseMs: number;
  parkAfterMs: number;
  maxSuspended: number;
  maxInlinePayloadBytes: number;
  maxPayloadBytes: number;
  maxRpcTasks: number;
}

/** One call's failures in a row. */
interface Outage {
  since: number;
  failures: number;
  /** The latest word of a router that was reached, which says more than another's silence. */
  answer?: ReachError;
}

const newOutage = (): Outage => ({ since: performance.now(), failures: 0 });

const defaultPatienceMs = 2_000;
/** Longer than a router's own deadline for a store, so that its explanation arrives first. */
const unaryTimeoutMs = defaultLimits.requestTimeoutMs + 5_000;

export function abortedError(signal: AbortSignal, taskId?: string): ReachError {
  return new ReachError("CANCELED", "the call was aborted by its signal", { cause: signal.reason, taskId });
}

export function closedError(): ReachError {
  return new ReachError("CANCELED", "this connection to the mesh was closed; call connect() for a new one");
}

/** The routers of one mesh. Calls go to one of them until it fails, and then to the next, so each must be safe to repeat. */
export class Connection {
  readonly addresses: readonly string[];
  readonly credentials: Credentials;
  /** What its tasks and notices are detached from, if they come from no handler or notice of its own. */
  readonly origin: { taskId: string; noticeId: undefined } | undefined;
  /** This program itself, outside any task. With a token, it is known only once a router has said. */
  self: Principal;
  /** From the latest `Welcome` on any link. */
  limits: RouterLimits = defaultLimits;
  readonly blobs: Blobs = new Blobs(this);
  readonly #closing = new AbortController();
  #preferred = 0;
  #channel: Channel | undefined;

  constructor({ addresses, namespace, identity, credentials, scriptTaskId }: Settings) {
    this.addresses = addresses;
    this.credentials = credentials;
    this.origin = scriptTaskId === undefined ? undefined : { taskId: scriptTaskId, noticeId: undefined };
    this.self = { namespace, identity };
    setMaxListeners(0, this.#closing.signal);
  }

  get namespace(): string {
    return this.self.namespace;
  }

  /** Aborts on `close`. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  /** The index in `addresses` of the router in use. */
  get preferred(): number {
    return this.#preferred;
  }

  /** Who writes: inside a handler, its attempt, unless `detached`. */
  author({ detached }: ActOptions): Principal {
    const task = detached ? undefined : currentTask(this.namespace);
    return task ? { ...this.self, attempt: { taskId: task.taskId, fence: task.fence } } : this.self;
  }

  /** Who reads what may be hidden: inside a handler its attempt, and so its agent, for as long as that lasts. */
  reader(): Principal {
    return this.author({ detached: currentTask(this.namespace)?.ending !== undefined });
  }

  /** To give up on the hub would cost a handler its attempt, and all its paid work, so it waits while that lasts. */
  contextPatienceMs(): number {
    const task = currentTask(this.namespace);
    return task && !task.ending ? Number.POSITIVE_INFINITY : defaultPatienceMs;
  }

  /** Moves later calls off this router, and on to a fresh connection. Calls under way go on where they are. */
  avoid(router: number): void {
    if (router !== this.#preferred) return;
    this.#preferred = (router + 1) % this.addresses.length;
    this.#dropChannel();
  }

  /** The wait after `failures` in a row, which grows with each round of all the routers. */
  retryDelayMs(failures: number): number {
    return backoffMs(Math.ceil(failures / this.addresses.length), 50, 2_000);
  }

  async unary<M extends DescMethod>(
    method: M,
    request: RequestInit<M>,
    options: RequestOptions = {},
  ): Promise<ResponseOf<M>> {
    refuseUnderTest(method.name);
    const principal = options.principal ?? this.self;
    const outage = newOutage();
    for (;;) {
      const { channel, signal, end } = this.#begin(options);
      const endErrand = currentTask(this.namespace)?.beginErrand();
      try {
        return await outsideTask(() =>
          channel.unary(method, request, { principal, signal, timeoutMs: unaryTimeoutMs }),
        );
      } catch (error) {
        await this.#recover(error, channel, outage, options, signal);
      } finally {
        end();
        endErrand?.();
      }
    }
  }

  /**
   * A server stream that is opened again after a break, or after a lease of silence. `request` is asked at each
   * opening, so that it can say where to resume.
   */
  async *stream<M extends DescMethod>(
    method: M,
    request: () => RequestInit<M>,
    options: RequestOptions = {},
  ): AsyncGenerator<ResponseOf<M>, void> {
    refuseUnderTest(method.name);
    const principal = options.principal ?? this.self;
    let outage = newOutage();
    for (;;) {
      const { channel, signal, end } = this.#begin(options);
      const responses = channel.stream(method, request(), { principal, signal })[Symbol.asyncIterator]();
      const endErrand = options.suspends ? undefined : currentTask(this.namespace)?.beginErrand();
      try {
        for (;;) {
          const next = await outsideTask(() => this.#withinLease(responses.next()));
          if (next.done) return;
          yield next.value;
          outage = newOutage();
        }
      } catch (error) {
        await this.#recover(error, channel, outage, options, signal);
      } finally {
        end();
        endErrand?.();
      }
    }
  }

  /** Fails every call under way, and every later one, with `CANCELED`. */
  close(): void {
    this.#closing.abort();
    this.#dropChannel();
  }

  #dropChannel(): void {
    this.#channel?.close();
    this.#channel = undefined;
  }

  #throwIfStopped({ signal }: RequestOptions): void {
    if (signal?.aborted) throw abortedError(signal);
    if (this.closed.aborted) throw closedError();
  }

  /** One try of a call. `AbortSignal.any` is avoided: on Node 20 it leaks into a signal that lives long. */
  #begin(options: RequestOptions): { channel: Channel; signal: AbortSignal; end: () => void } {
    this.#throwIfStopped(options);
    this.#channel ??= outsideTask(
      () => new Channel("the router", this.addresses[this.#preferred] as string, this.credentials),
    );
    const over = new AbortController();
    const end = (): void => {
      for (const stop of listeners) stop?.();
      over.abort(null);
    };
    const listeners = [onAbort(this.closed, end), options.signal && onAbort(options.signal, end)];
    return { channel: this.#channel, signal: over.signal, end };
  }

  /** Resolves when it is time to try again, and throws if the call must fail. */
  async #recover(
    error: unknown,
    channel: Channel,
    outage: Outage,
    options: RequestOptions,
    signal: AbortSignal,
  ): Promise<void> {
    this.#throwIfStopped(options);
    if (!hasReason(error, "UNAVAILABLE")) throw error;
    if (channel === this.#channel) this.avoid(this.#preferred);
    // However long a stream was quiet before its router stopped, the search for another begins now.
    if (outage.failures === 0 && isServerStopping(error)) outage.since = performance.now();
    const usualMs = options.principal?.attempt ? this.contextPatienceMs() : defaultPatienceMs;
    const patient = performance.now() - outage.since < (options.patienceMs ?? usualMs);
    if (!(error instanceof NoAnswer)) outage.answer = error;
    if (++outage.failures >= this.addresses.length && !patient) throw outage.answer ?? error;
    await pause(this.retryDelayMs(outage.failures), signal);
  }

  #withinLease<T>(next: Promise<T>): Promise<T> {
    const { leaseMs } = this.limits;
    return new Promise((resolve, reject) => {
      const silent = (): void => reject(new ReachError("UNAVAILABLE", `the router sent nothing for ${leaseMs} ms`));
      const timer = setTimeout(silent, leaseMs);
      next.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }
}

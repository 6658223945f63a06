import { type Principal, toFailure } from "@agent-reach/protocol";
import type { WatchedSchema, Watch as WatchMessage } from "@agent-reach/protocol/router";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { auditRefusedWait } from "../audit/refused-task.ts";
import { type Shortcut, Watch, type WatchParts } from "../progress/watch.ts";
import type { Scope } from "../scope.ts";

export type Watched = MessageInitShape<typeof WatchedSchema>;

/** What a watch sends before its client must ask for more. One that is not being read so holds up no other. */
const windowBytes = 256 * 1024;

interface Open {
  stop: AbortController;
  resume?: () => void;
}

/** The watches on one caller's stream, which share its frames. */
export class StreamWatches {
  readonly #scope: Scope;
  readonly #parts: WatchParts;
  readonly #principal: Principal;
  readonly #send: (watched: Watched, bytes: number) => void;
  readonly #open = new Map<number, Open>();

  constructor(scope: Scope, parts: WatchParts, principal: Principal, send: (watched: Watched, bytes: number) => void) {
    this.#scope = scope;
    this.#parts = parts;
    this.#principal = principal;
    this.#send = send;
  }

  start(request: WatchMessage): void {
    this.stop(request.ref);
    const open: Open = { stop: new AbortController() };
    this.#open.set(request.ref, open);
    void this.#run(request, open);
  }

  resume(ref: number): void {
    this.#open.get(ref)?.resume?.();
  }

  stop(ref: number): void {
    this.#open.get(ref)?.stop.abort(null);
    this.resume(ref);
    this.#open.delete(ref);
  }

  stopAll(): void {
    for (const ref of this.#open.keys()) this.stop(ref);
  }

  async #run({ ref, taskId: id, afterSeq, needsAgent }: WatchMessage, open: Open): Promise<void> {
    const { signal } = open.stop;
    const watch = new Watch(this.#scope, this.#parts, { id, afterSeq, needsAgent }, this.#principal);
    let sentBytes = 0;
    const shortcut: Shortcut = {
      isOpen: () => sentBytes < windowBytes && this.#open.get(ref) === open,
      send: ({ events, bytes }) => {
        sentBytes += bytes;
        this.#send({ $typeName: "agentreach.router.v1.Watched", ref, events, paused: false, over: false }, bytes);
      },
    };
    try {
      for await (const { events, bytes } of watch.responses(signal, shortcut)) {
        if (signal.aborted) return;
        if (events.length === 0) continue;
        sentBytes += bytes;
        const paused = sentBytes >= windowBytes && !events.at(-1)?.outcome;
        this.#send({ ref, events, paused }, bytes);
        if (!paused) continue;
        await new Promise<void>((resolve) => (open.resume = resolve));
        sentBytes = 0;
      }
      if (!signal.aborted) this.#send({ ref, over: true }, 0);
    } catch (thrown) {
      const error = toFailure(thrown);
      auditRefusedWait(this.#scope, this.#principal, error, "WatchTask");
      if (!signal.aborted) this.#send({ ref, over: true, error }, error.message.length);
    } finally {
      if (!signal.aborted) this.#open.delete(ref);
    }
  }
}

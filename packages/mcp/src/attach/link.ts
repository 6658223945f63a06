import { once } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { backoffMs, pause, ReachError } from "@agent-reach/protocol";
import { ProtocolError, SdkHttpError } from "@modelcontextprotocol/client";
import { describeTrouble, dial, noTimeoutMs, type Session, type Target, toolsOf } from "./session.ts";

export interface LinkOptions {
  /** A server that has not answered for this long has hung. It is asked three times as often. */
  patienceMs: number;
  onTrouble(message: string): void;
}

/** The least time between two checks, whatever the server sends. */
const restMs = 100;
const redialMs = { first: 250, slowest: 30_000 };

/** Keeps a session with an outside server: it notices one that dies or hangs, and starts or dials it again for ever. */
export class Link {
  readonly target: Target;
  /** Undefined while the server is away. */
  session: Session | undefined;
  /** Called when the server comes or goes, or its tools change. */
  onChange: () => void = () => {};
  readonly #options: LinkOptions;
  readonly #closing = new AbortController();
  #news = new AbortController();
  #kept: Promise<void> | undefined;

  constructor(target: Target, options: LinkOptions) {
    this.target = target;
    this.#options = options;
  }

  /** Unlike the later ones, a first failure is final: it is more often a mistake in the command. */
  async open(): Promise<Session> {
    const session = await this.#dial().catch((error) => {
      const trouble = describeTrouble(this.target, error);
      const advice = /\b40[13]\b/.test(trouble) ? "; give its credentials with --bearer-env or --header-env" : "";
      throw new ReachError("UNAVAILABLE", `cannot use the MCP server: ${trouble}${advice}`);
    });
    this.session = session;
    this.#kept = this.#keep(session);
    return session;
  }

  /** Has the server checked now, and not at its next turn. */
  check(): void {
    this.#news.abort();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.session?.close("was shut down");
    await this.#kept;
  }

  #dial(): Promise<Session> {
    return dial(this.target, this.#closing.signal, () => this.check());
  }

  async #keep(first: Session): Promise<void> {
    const { signal } = this.#closing;
    const { onTrouble } = this.#options;
    let failures = 0;
    for (let session: Session | undefined = first; session; ) {
      const since = performance.now();
      const why = await this.#watch(session);
      const closed = session.close(why);
      if (signal.aborted) return closed;
      this.#set(undefined);
      onTrouble(`the MCP server ${why}; its tools are withdrawn until it is back`);
      await closed;
      // One that dies as soon as it is up is not started in a tight loop.
      if (performance.now() - since > redialMs.slowest) failures = 0;
      for (session = undefined; !session; ) {
        await pause(backoffMs(++failures, redialMs.first, redialMs.slowest), signal);
        if (signal.aborted) return;
        session = await this.#dial().catch((error) => {
          if (!signal.aborted) onTrouble(`the MCP server is still away: ${describeTrouble(this.target, error)}`);
          return undefined;
        });
      }
      this.#set(session);
      onTrouble("the MCP server is back");
    }
  }

  #set(session: Session | undefined): void {
    this.session = session;
    this.onChange();
  }

  /** Gives why the session is of no more use. Its list of tools is the check, since the 2026 revision has no ping. */
  async #watch(session: Session): Promise<string> {
    const { lost } = session;
    lost.addEventListener("abort", () => this.check());
    while (!lost.aborted && !this.#closing.signal.aborted) {
      await pause(this.#options.patienceMs / 3, this.#news.signal);
      await pause(restMs, lost);
      this.#news = new AbortController();
      const fault = lost.aborted ? undefined : await this.#examine(session);
      if (fault && !lost.aborted) return fault;
    }
    return lost.reason ?? "was shut down";
  }

  async #examine(session: Session): Promise<string | undefined> {
    const { patienceMs } = this.#options;
    const over = new AbortController();
    // Many servers do one thing at a time. So the time counts only from the end of the calls that were sent before.
    const hung = Promise.all(session.calls)
      .then(() => pause(patienceMs, over.signal))
      // If it was this process that stalled, the answer is waiting to be read.
      .then(() => pause(restMs, over.signal))
      .then(() => "hung" as const);
    const gone = once(session.lost, "abort", { signal: over.signal }).then(
      () => undefined,
      () => undefined,
    );
    try {
      const tools = await Promise.race([toolsOf(session.client, noTimeoutMs), hung, gone]);
      if (tools === "hung") return `has not answered for ${patienceMs / 1000} s`;
      if (!tools || isDeepStrictEqual(tools, session.tools)) return undefined;
      session.tools = tools;
      this.onChange();
      return undefined;
    } catch (error) {
      const answered = error instanceof ProtocolError || (error instanceof SdkHttpError && error.status === 429);
      return answered ? undefined : `cannot be reached (${describeTrouble(this.target, error)})`;
    } finally {
      over.abort();
    }
  }
}

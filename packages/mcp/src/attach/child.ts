import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { messageOf, pause, payloadCeilingBytes, quote } from "@agent-reach/protocol";
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";

export interface Program {
  command: string;
  args: string[];
  /** Beside these it gets only a few that say where things are, such as PATH and HOME, and so none of our secrets. */
  env: Record<string, string>;
  onStderr(text: string): void;
}

/** After its stdin is closed, and again after SIGTERM. */
const graceMs = 1000;
/** It waits for the end of a pipe that only this process holds, which comes however this process dies. */
const watchdog = 'read -r line; kill -s KILL -- "-$1"';

/**
 * A server on stdio. The SDK's own transport ends only the process that it started, which is often a launcher such as
 * npx, and only if this process lives to do so. Here nothing in the server's process group outlives either.
 */
export class ChildTransport implements Transport {
  onclose?: (() => void) | undefined;
  onerror?: ((error: Error) => void) | undefined;
  onmessage?: ((message: JSONRPCMessage) => void) | undefined;
  /** With `pid`, this is how the SDK knows stdio, where silence at its first request means a 2025 server. */
  readonly stderr = null;
  /** How it ended, in words that follow "it". */
  ending: string | undefined;
  readonly #program: Program;
  #child: ChildProcessWithoutNullStreams | undefined;
  #gone: Promise<void> | undefined;

  constructor(program: Program) {
    this.#program = program;
  }

  get pid(): number | null {
    return this.#child?.pid ?? null;
  }

  async start(): Promise<void> {
    const { command, args, env, onStderr } = this.#program;
    const { LANG, TMPDIR } = process.env;
    const child = spawn(command, args, { env: { ...getDefaultEnvironment(), LANG, TMPDIR, ...env }, detached: true });
    await once(child, "spawn").catch((error) => {
      throw new Error(`cannot start ${quote(command)} (${messageOf(error)})`);
    });
    this.#child = child;
    const guard = spawn("/bin/sh", ["-c", watchdog, "watchdog", String(child.pid)], {
      env: {},
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    }).on("error", (error) => this.onerror?.(error));
    const buffer = new ReadBuffer({ maxBufferSize: payloadCeilingBytes });
    child.stdout.on("data", (chunk) => this.#read(buffer, chunk));
    child.stderr.setEncoding("utf8").on("data", onStderr);
    // Its exit says more than a broken pipe.
    child.stdin.on("error", () => {});
    this.#gone = this.#afterExit(child, guard);
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    if (!this.#child || this.ending) return this.#gone;
    this.#child.stdin.end();
    const timers = (["SIGTERM", "SIGKILL"] as const).map((signal, at) =>
      setTimeout(() => this.#signal(signal), (at + 1) * graceMs),
    );
    await this.#gone;
    for (const timer of timers) clearTimeout(timer);
  }

  #read(buffer: ReadBuffer, chunk: Buffer): void {
    try {
      buffer.append(chunk);
    } catch (error) {
      this.ending ??= `sent too much (${messageOf(error)})`;
      this.#signal("SIGKILL");
    }
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch (error) {
        this.onerror?.(error as Error);
      }
    }
  }

  async #afterExit(child: ChildProcessWithoutNullStreams, guard: ChildProcess): Promise<void> {
    const pipesClosed = new AbortController();
    child.once("close", () => pipesClosed.abort());
    const [code, signal] = await once(child, "exit");
    this.ending ??= signal ? `was killed by ${signal}` : `exited with code ${code}`;
    this.#signal("SIGKILL");
    guard.kill("SIGKILL");
    // Its last words may still be in the pipes, which a daemon that has left the group would keep open for good.
    await pause(graceMs, pipesClosed.signal);
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
    this.onclose?.();
  }

  #signal(signal: NodeJS.Signals): void {
    try {
      if (this.pid) process.kill(-this.pid, signal);
    } catch {
      // All its processes have ended.
    }
  }
}

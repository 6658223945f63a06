import { spawn } from "node:child_process";
import { once } from "node:events";
import { messageOf, quote } from "@agent-reach/protocol";
import { PermanentError } from "@agent-reach/sdk";
import { readBounded } from "../input/read-json.ts";

export interface ScriptRun {
  command: string;
  args: string[];
  /** JSON text, for its stdin. */
  input: string;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  onStderr(text: string): void;
}

/** Enough for a stack trace, and within what a task's error keeps even at three bytes a character. */
const stderrTailCharacters = 2000;
/** Between SIGTERM and SIGKILL. */
const killGraceMs = 2000;

const liveGroups = new Set<number>();
// Each script leads a process group of its own, which would outlive this process.
process.on("exit", () => {
  for (const group of liveGroups) signalGroup(group, "SIGKILL");
});

function signalGroup(group: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-group, signal);
  } catch {
    // All its processes have ended.
  }
}

/** Runs the command, with no shell, and gives the JSON text that it printed. No process of its group outlives the run. */
export async function runScript({ command, args, input, env, signal, onStderr }: ScriptRun): Promise<string> {
  signal.throwIfAborted();
  const child = spawn(command, args, { env, detached: true });
  await once(child, "spawn").catch((error) => {
    const hint =
      error.code === "ENOENT"
        ? "; check that it, and the interpreter on its #! line, exist, and that its lines end in LF, not CRLF"
        : "";
    throw new Error(`cannot start ${quote(command)} (${messageOf(error)})${hint}`);
  });
  const group = child.pid as number;
  liveGroups.add(group);

  let killTimer: NodeJS.Timeout | undefined;
  const abort = (): void => {
    signalGroup(group, "SIGTERM");
    killTimer = setTimeout(() => {
      signalGroup(group, "SIGKILL");
      // A process that left the group may still hold the pipes.
      child.stdout.destroy();
      child.stderr.destroy();
    }, killGraceMs);
  };
  if (signal.aborted) abort();
  signal.addEventListener("abort", abort);
  // What the script left in the background would hold its pipes open.
  let pipesTimer: NodeJS.Timeout | undefined;
  child.on("exit", () => {
    if (signal.aborted) return;
    signalGroup(group, "SIGKILL");
    // A daemon has left the group, and keeps them for good. The script's own output has been read by then.
    const endPipes = (): void => {
      for (const pipe of [child.stdout, child.stderr]) if (pipe.readable) pipe.push(null);
    };
    pipesTimer = setTimeout(() => setImmediate(endPipes), killGraceMs);
  });

  let tail = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    tail = (tail + text).slice(-stderrTailCharacters);
    onStderr(text);
  });
  // A script need not read its input.
  child.stdin.on("error", () => {}).end(`${input}\n`);

  try {
    const [stdout, [code, killedBy]] = await Promise.all([
      readBounded(`the output of ${quote(command)}`, child.stdout),
      once(child, "close"),
    ]);
    signal.throwIfAborted();
    if (code === 0) return outputOf(command, stdout);
    const ending = killedBy ? `was killed by ${killedBy}` : `exited with code ${code}`;
    throw new Error(
      `${quote(command)} ${ending}${tail.trim() ? `:\n${tail.trim()}` : ", and wrote nothing on stderr"}`,
    );
  } finally {
    signal.removeEventListener("abort", abort);
    clearTimeout(killTimer);
    clearTimeout(pipesTimer);
    signalGroup(group, "SIGKILL");
    liveGroups.delete(group);
  }
}

function outputOf(command: string, stdout: Buffer): string {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(stdout).trim() || "null";
    JSON.parse(text);
    return text;
  } catch (error) {
    throw new PermanentError(
      `${quote(command)} printed ${quote(stdout.toString("utf8", 0, 1024))}, which is not JSON (${messageOf(error)}); ` +
        "print one JSON value on stdout, and anything else on stderr",
      { code: "INVALID_OUTPUT" },
    );
  }
}

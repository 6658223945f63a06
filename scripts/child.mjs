// Child processes that say when they are ready and never outlive this process.
import { spawn, spawnSync } from "node:child_process";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const KEPT_OUTPUT_CHARACTERS = 1 << 20;
const WAIT_MS = 90_000;
const STOP_GRACE_MS = 20_000;

/**
 * Runs a shell script once this process is gone, and returns a function that calls it off.
 * An exit handler would miss SIGKILL; the end of a pipe is seen however this process ends.
 */
export function afterOurDeath(script, ...args) {
  const watcher = spawn("/bin/sh", ["-c", `read _; ${script}`, "sh", ...args], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  watcher.unref();
  watcher.stdin.unref();
  return () => watcher.kill("SIGKILL");
}

function signalUnlessGone(pid, signal) {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

/**
 * Starts a program in a process group of its own, so that Ctrl-C reaches only us and we choose the order of stopping.
 * `killSignal` is what ends the program at once. Other options are those of `spawn`; `env` adds to ours.
 */
export function startChild(command, args, { name = basename(command), killSignal = "SIGKILL", env, ...options } = {}) {
  const child = spawn(command, args, {
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
    env: { ...process.env, ...env },
    ...options,
  });
  const kept = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream]?.setEncoding("utf8").on("data", (text) => {
      kept[stream] = (kept[stream] + text).slice(-KEPT_OUTPUT_CHARACTERS);
    });
  }
  child.on("error", (error) => {
    kept.stderr += error.message;
  });

  let ending;
  // A paused program acts on no signal but SIGKILL until it is woken.
  const killAndWake = 'kill -s "$1" -- "-$2"; kill -s CONT -- "-$2"';
  const callOff = child.pid && afterOurDeath(killAndWake, killSignal.slice("SIG".length), `${child.pid}`);
  const exited = new Promise((resolve) => {
    child.once("close", (code, signal) => {
      callOff?.();
      ending = { code, signal };
      resolve(ending);
    });
  });
  const output = () => kept.stdout + kept.stderr;

  /** Signals the program and whatever it started, unless they have ended. */
  function signalGroup(signal) {
    if (!ending && child.pid) signalUnlessGone(-child.pid, signal);
  }

  let paused = false;
  /** Postgres's backends leave its group, so they are found by their parent, which is paused first and forks no more. */
  function signalFamily(signal) {
    if (ending) return;
    paused = signal === "SIGSTOP";
    signalGroup(signal);
    const listed = spawnSync("ps", ["-A", "-o", "pid=", "-o", "ppid="], { encoding: "utf8" }).stdout;
    for (const [, pid, parent] of listed.matchAll(/(\d+) +(\d+)/g)) {
      if (Number(parent) === child.pid) signalUnlessGone(Number(pid), signal);
    }
  }

  return {
    name,
    pid: child.pid,
    process: child,
    /** Resolves with `{ code, signal }` once the program has ended and all its output is in. */
    exited,
    stdout: () => kept.stdout,
    stderr: () => kept.stderr,
    output,
    signal: (signal) => child.kill(signal),
    /** SIGSTOP, for the program and its children. */
    pause: () => signalFamily("SIGSTOP"),
    resume: () => signalFamily("SIGCONT"),

    /** The match of `pattern` in the output, past or to come. Fails with that output if the program ends first. */
    async waitFor(pattern, timeoutMs = WAIT_MS) {
      const deadline = Date.now() + timeoutMs;
      for (;;) {
        const match = pattern.exec(kept.stdout) ?? pattern.exec(kept.stderr);
        if (match) return match;
        if (ending || Date.now() > deadline) {
          const cause = ending ? `ended (${ending.signal ?? `code ${ending.code}`})` : `ran for ${timeoutMs} ms`;
          throw new Error(`${name} ${cause} without printing ${pattern}:\n${output().slice(-4000)}`);
        }
        await sleep(20);
      }
    },

    /** Asks the program to end, wakes it if it is paused, and kills it if it lingers. */
    async stop(signal = "SIGTERM") {
      if (signal === "SIGKILL") signalGroup(signal);
      else child.kill(signal);
      if (paused) signalFamily("SIGCONT");
      else signalGroup("SIGCONT");
      const lingering = setTimeout(signalGroup, STOP_GRACE_MS, "SIGKILL");
      await exited;
      clearTimeout(lingering);
      return ending;
    },
  };
}

/**
 * A program that can be ended and started again. `launch` gives a child that is ready, and the result stands for the
 * latest one. `kill()` ends it at once with `killSignal`; `restart()` does so, if it still runs, and launches it again.
 */
export async function restartable(launch, killSignal = "SIGKILL") {
  let child = await launch();
  const kill = () => child.stop(killSignal);
  const controls = {
    kill,
    async restart() {
      await kill();
      child = await launch();
    },
  };
  for (const key of Object.keys(child))
    Object.defineProperty(controls, key, { enumerable: true, get: () => child[key] });
  return controls;
}

/** Waits for `pattern`, and leaves nothing running if it never comes. */
export async function untilReady(child, pattern) {
  try {
    return await child.waitFor(pattern);
  } catch (error) {
    await child.stop();
    throw error;
  }
}

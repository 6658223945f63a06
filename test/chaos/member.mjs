import { spawnSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { now } from "./log.mjs";

/** A service exits if one of its servers is away when it starts, so it is tried again, as a supervisor would. */
const revivePatienceMs = 90_000;

/**
 * Watches over a server or a `restartable` program. What it prints is kept in `folder`, and an ending that nobody
 * asked for is logged as a crash, as is a drain that fails or has to be cut short.
 */
export function supervise(name, program, { folder, log }) {
  /** The ending that was asked for, as `watch` words it. */
  let expected;
  let ended;
  let reviving;
  let stopped = false;

  const keep = (output, what) => appendFileSync(join(folder, `${name}.txt`), `${output}--- ${what} at ${now()}\n`);

  function watch() {
    expected = undefined;
    ended = program.exited.then(({ code, signal }) => {
      const how = signal ?? `code ${code}`;
      keep(program.output(), `ended (${how})`);
      if (how !== expected && !stopped) log("crash", { member: name, how });
    });
  }
  watch();

  async function end(how, cause) {
    expected = how;
    await cause();
    await ended;
  }

  async function revive(restart) {
    const deadline = now() + revivePatienceMs;
    while (!stopped) {
      try {
        await restart();
        return watch();
      } catch (error) {
        keep(error.message, "did not start");
        if (now() > deadline) throw error;
        await sleep(250);
      }
    }
  }

  return {
    url: program.url,
    /** Of a service's probes. */
    httpUrl: () => program.settings.REACH_HTTP_URL ?? program.settings.REACH_GATEWAY_URL,
    signal: (signal) => program.signal(signal),
    pause: () => program.pause(),
    resume: () => program.resume(),
    kill() {
      if (name === "postgres") return end("SIGKILL", () => killPostgres(program));
      // One of a pair starts again on a new copy, and so could not free the shared memory that SIGKILL leaves.
      return end(name.startsWith("postgres") ? "code 0" : "SIGKILL", () => program.kill());
    },
    drain: () => end("code 0", () => program.stop("SIGTERM")),
    revive: (restart = () => program.restart()) => (reviving = revive(restart)),
    async stop() {
      stopped = true;
      await reviving?.catch(() => {});
      await program.stop("SIGKILL");
      await ended;
    },
  };
}

/** Its own `kill` sends SIGQUIT, which it can act on. Paused, it forks no backend while they are listed. */
async function killPostgres(postgres) {
  postgres.pause();
  const backends = spawnSync("pgrep", ["-P", `${postgres.pid}`], { encoding: "utf8" }).stdout.match(/\d+/g) ?? [];
  for (const pid of [postgres.pid, ...backends]) process.kill(Number(pid), "SIGKILL");
}

// Real Redis, NATS and Postgres servers, each on a free loopback port with its data in a temporary folder.
import { execFileSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterOurDeath, startChild, untilReady } from "./child.mjs";

const HOST = "127.0.0.1";
const DEBIAN_POSTGRES = "/usr/lib/postgresql";

/** The path of a program, or an error with the line that installs it. */
export function findProgram(name, install, { before = [], after = [] } = {}) {
  const folders = [...before, ...(process.env.PATH ?? "").split(delimiter), ...after];
  const path = folders.map((folder) => join(folder, name)).find((candidate) => existsSync(candidate));
  if (!path) throw new Error(`${name} is not installed; install it with: ${install}`);
  return path;
}

export function installLine(debianPackage) {
  return process.platform === "darwin"
    ? `brew install ${debianPackage.replace("redis-server", "redis")}`
    : `sudo apt-get install ${debianPackage}`;
}

/**
 * A TCP port that stays free until its program has started, and while a killed one starts again. It is below those that
 * the system hands out. Other callers, in any process, are kept off it by its UDP twin, which is held until we end.
 */
export async function freePort() {
  for (;;) {
    const port = randomInt(10_000, 32_768);
    const twin = createSocket("udp4").bind(port, HOST).unref();
    try {
      await once(twin, "listening");
      const listener = createServer().listen(port, HOST);
      await once(listener, "listening");
      await once(listener.close(), "close");
      return port;
    } catch (error) {
      twin.close();
      if (error.code !== "EADDRINUSE") throw error;
    }
  }
}

/**
 * Runs one server. `kill()` ends it at once and `shutDown()` in good order, and both keep its data; `restart()` kills it,
 * if it still runs, and starts it on the same port and data; `pause()` and `resume()` freeze and thaw it; `stop()` ends
 * it and removes its data.
 */
export async function startServer({ name, program, args, url, ready, prepare, killSignal = "SIGKILL", user }) {
  const dir = mkdtempSync(join(tmpdir(), `reach-${name}-`));
  // The pause lets the server die first, or it could write into the folder while it is being removed.
  const callOff = afterOurDeath('sleep 2; rm -rf "$1"', dir);
  if (user) chownSync(dir, user.uid, user.gid);
  let port;
  let child;

  async function launch() {
    // `ready` is an English log line.
    child = startChild(program, args(port, dir), { name, killSignal, cwd: dir, env: { LC_ALL: "C" }, ...user });
    await untilReady(child, ready);
  }
  async function kill() {
    await child?.stop(killSignal);
  }
  async function stop() {
    await kill();
    await rm(dir, { recursive: true, force: true, maxRetries: 5 });
    callOff();
  }

  try {
    await prepare?.(dir);
    port = await freePort();
    await launch();
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    name,
    url: url(port),
    port,
    dir,
    get pid() {
      return child.pid;
    },
    get exited() {
      return child.exited;
    },
    output: () => child.output(),
    pause: () => child.pause(),
    resume: () => child.resume(),
    kill,
    shutDown: () => child.stop(),
    stop,
    async restart() {
      await kill();
      await launch();
    },
  };
}

/** `fsync` is Redis's `appendfsync`: "always", "everysec" or "no". `args` come last, so they override ours. */
export async function startRedis({ fsync = "everysec", args = [] } = {}) {
  return startServer({
    name: "redis",
    program: findProgram("redis-server", installLine("redis-server")),
    args: (port, dir) => [
      ...["--bind", HOST, "--port", `${port}`, "--dir", dir, "--save", ""],
      ...["--appendonly", "yes", "--appendfsync", fsync, "--maxmemory-policy", "noeviction"],
      ...args,
    ],
    url: (port) => `redis://${HOST}:${port}`,
    ready: /Ready to accept connections/,
  });
}

export async function startNats({ args = [] } = {}) {
  return startServer({
    name: "nats",
    program: findProgram("nats-server", installLine("nats-server"), { after: ["/usr/sbin"] }),
    args: (port, dir) => ["--addr", HOST, "--port", `${port}`, "--jetstream", "--store_dir", dir, ...args],
    url: (port) => `nats://${HOST}:${port}`,
    ready: /Server is ready/,
  });
}

/** Debian keeps most of Postgres's programs off the PATH, in a folder for each version. */
export function postgresProgram(name) {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES).sort((a, b) => b - a) : [];
  const before = versions.map((version) => join(DEBIAN_POSTGRES, version, "bin"));
  return findProgram(name, installLine("postgresql"), { before });
}

/** Postgres refuses to run as root. */
function postgresUser() {
  const nobody = (flag) => Number(execFileSync("/usr/bin/id", [flag, "nobody"]));
  return process.getuid() === 0 ? { uid: nobody("-u"), gid: nobody("-g") } : undefined;
}

/** Runs a program to its end in a Postgres's folder, as the user who owns that. */
export async function runInPostgresFolder(dir, program, args) {
  const child = startChild(program, args, { cwd: dir, ...postgresUser() });
  if ((await child.exited).code !== 0) throw new Error(`${child.name} failed:\n${child.output()}`);
}

/**
 * `copyOf` is the `dir` of one that is shut down. Copying it takes a fraction of the time of making a new database.
 * `fill` makes the folder's contents in some other way, and `files` are then written into it, by name.
 */
export async function startPostgres({ args = [], copyOf, fill, files = {} } = {}) {
  const initdb = postgresProgram("initdb");
  const user = postgresUser();
  return startServer({
    name: "postgres",
    program: join(dirname(initdb), "postgres"),
    user,
    async prepare(dir) {
      const settings = ["--username=reach", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"];
      if (fill) await fill(dir);
      else if (copyOf) await runInPostgresFolder(dir, "cp", ["-R", `${copyOf}/.`, dir]);
      else await runInPostgresFolder(dir, initdb, ["--pgdata", dir, ...settings]);
      for (const [name, content] of Object.entries(files)) {
        writeFileSync(join(dir, name), content, { mode: 0o600 });
        if (user) chownSync(join(dir, name), user.uid, user.gid);
      }
    },
    args: (port, dir) => ["-D", dir, "-h", HOST, "-p", `${port}`, "-k", "", "-N", "300", ...args],
    url: (port) => `postgres://reach@${HOST}:${port}/postgres`,
    ready: /ready to accept (read-only )?connections/,
    // As abrupt as SIGKILL, but it takes the backends and the shared memory with it.
    killSignal: "SIGQUIT",
  });
}

/** Awaits things that are starting side by side. If one fails, the others are stopped. */
export async function allOrNone(starting) {
  const results = await Promise.allSettled(starting);
  const failures = results.filter(({ status }) => status === "rejected").map(({ reason }) => reason);
  if (failures.length === 0) return results.map(({ value }) => value);
  await Promise.all(results.map(({ value }) => value?.stop()));
  throw new AggregateError(failures, failures.map(({ message }) => message).join("\n"));
}

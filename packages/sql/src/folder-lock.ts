import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, readdir, realpath, rm, symlink } from "node:fs/promises";
import { connect, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { messageOf, pause, ReachError } from "@agent-reach/protocol";

export interface FolderLock {
  release(): Promise<void>;
}

/** The lock, or who has it. */
type Attempt = FolderLock | string;

const socketName = /^lock-(\d+)-[0-9a-f]{8}$/;
/** A socket's whole path must fit in 104 bytes, and is silently cut otherwise. */
const maxFolderBytes = 75;
/** Openers that come at the same instant all step back, and a holder that was just killed needs a moment to go. */
const tries = 6;
const maxStepBackMs = 120;

/**
 * Makes the folder if need be, and keeps every other opener on this machine out of it.
 *
 * The lock is a listening socket, so the system itself knows whether its holder lives: it goes the instant that the
 * holder dies, and never while the holder is only slow or stopped. No lock that goes by time or process id does both.
 */
export async function lockFolder(folder: string): Promise<FolderLock> {
  const dir = resolve(folder);
  for (let left = tries; ; await pause(Math.random() * maxStepBackMs)) {
    const attempt = await tryLock(dir).catch((error) => {
      const cause = error.code === "EEXIST" ? "it is a file" : messageOf(error);
      throw new ReachError(
        "INVALID_ARGUMENT",
        `cannot use ${dir} as a data folder (${cause}); choose another with --data`,
      );
    });
    if (typeof attempt !== "string") return attempt;
    if (--left > 0) continue;
    throw new ReachError(
      "UNAVAILABLE",
      `the data folder ${dir} is in use by ${attempt}; stop that, or choose another folder with --data`,
    );
  }
}

async function tryLock(dir: string): Promise<Attempt> {
  await mkdir(dir, { recursive: true, mode: 0o700 });
  if (process.platform === "win32") return tryPipe(await realpath(dir));
  if (Buffer.byteLength(dir) <= maxFolderBytes) return trySocket(dir, dir);
  const shortcut = join(tmpdir(), `reach-${randomBytes(6).toString("hex")}`);
  await symlink(dir, shortcut);
  return trySocket(dir, shortcut).finally(() => rm(shortcut));
}

/** Each opener listens before it looks for the others, so of any two, at least one sees the other. */
async function trySocket(dir: string, shortcut: string): Promise<Attempt> {
  const own = `lock-${process.pid}-${randomBytes(4).toString("hex")}`;
  const server = await listen(join(shortcut, own));
  const release = async (): Promise<void> => {
    server.close();
    await rm(join(dir, own), { force: true });
  };
  let holder: string | undefined;
  for (const name of await readdir(dir)) {
    const pid = socketName.exec(name)?.[1];
    if (pid === undefined || name === own) continue;
    if (await isListening(join(shortcut, name))) holder = `process ${pid}`;
    else await rm(join(dir, name), { force: true });
  }
  // An opener that looked just before we listened took our socket for a dead one.
  if (holder === undefined && existsSync(join(dir, own))) return { release };
  await release();
  return holder ?? "another process";
}

/** Windows has no sockets in folders, but a pipe's name is exclusive and goes with its process. */
async function tryPipe(dir: string): Promise<Attempt> {
  try {
    const server = await listen(`\\\\.\\pipe\\agent-reach-${createHash("sha256").update(dir).digest("hex")}`);
    return { release: async () => void server.close() };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return "another process";
    throw error;
  }
}

async function listen(path: string): Promise<Server> {
  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen({ path, exclusive: true }), "listening");
  return server;
}

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return true;
  } catch (error) {
    // Anything else, such as the full backlog of a stopped holder, is no proof of death.
    return !["ECONNREFUSED", "ENOENT", "ENOTSOCK"].includes((error as NodeJS.ErrnoException).code ?? "");
  } finally {
    socket.destroy();
  }
}

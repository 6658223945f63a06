import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { lstat, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PGlite } from "@electric-sql/pglite";

const startParams = [...PGlite.defaultStartParams, "-c", "max_wal_size=64MB", "-c", "min_wal_size=32MB"];

/** Opens the database of a locked folder, or with none a new one in memory. */
export async function openDatabase(dir: string | undefined): Promise<PGlite> {
  if (dir === undefined) return createDatabase(undefined);
  const dataDir = join(dir, "data");
  if (!existsSync(dataDir)) {
    // A database that is half made never opens, so it gets its name only once it is whole.
    const unfinished = join(dir, "data.new");
    await rm(unfinished, { recursive: true, force: true });
    await (await createDatabase(unfinished)).close();
    await rename(unfinished, dataDir);
  }
  // PGlite would take a folder that lacks this file for an empty one, and write over it.
  if (!existsSync(join(dataDir, "PG_VERSION"))) throw new Error("its file PG_VERSION is missing");
  return PGlite.create({ dataDir, startParams });
}

/** Making an empty database takes several times as long as loading one, so the first that is made is kept. */
async function createDatabase(dataDir: string | undefined): Promise<PGlite> {
  const path = await emptyCopyPath().catch(() => undefined);
  const copy = path && (await readFile(path).catch(() => undefined));
  if (copy) return PGlite.create({ dataDir, startParams, loadDataDir: new Blob([copy]) });
  const db = await PGlite.create({ dataDir, startParams });
  if (path) await keepCopy(db, path);
  return db;
}

/** Undefined unless the folder is this user's alone: a database that another could plant is not to be loaded. */
async function emptyCopyPath(): Promise<string | undefined> {
  const user = process.getuid?.();
  const folder = join(tmpdir(), `agent-reach-cache-${user ?? "user"}`);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const { uid, mode } = await lstat(folder);
  if (user !== undefined && (uid !== user || (mode & 0o077) !== 0)) return undefined;
  const require = createRequire(import.meta.url);
  const { version } = require(join(require.resolve("@electric-sql/pglite"), "../../package.json"));
  return join(folder, `pglite-${version}.tar`);
}

async function keepCopy(db: PGlite, path: string): Promise<void> {
  const unfinished = `${path}.${randomUUID()}`;
  const archive = await db.dumpDataDir("none");
  try {
    await writeFile(unfinished, new Uint8Array(await archive.arrayBuffer()), { flush: true });
    await rename(unfinished, path);
  } catch {
    // With no room for the copy, the next start is merely as slow as this one.
    await rm(unfinished, { force: true });
  }
}

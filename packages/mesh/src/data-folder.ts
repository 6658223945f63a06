import { readdir, readFile, rename, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { quote, ReachError } from "@agent-reach/protocol";
import type { Lifetime } from "./lifetime.ts";

/** Where each driver keeps its files. */
export type Folders = Record<"store" | "bus" | "sql", string>;

/** Of the folder's layout. Each driver's files state a version of their own. */
const formatVersion = 1;
const formatFile = "agent-reach-format";

/** Locks the folder until `life` ends, and only then looks inside. */
export async function openDataFolder(life: Lifetime, dataDir: string): Promise<Folders> {
  const dir = resolve(dataDir);
  const { lockFolder } = await import("@agent-reach/sql");
  life.atEnd((await lockFolder(dir)).release);
  const folders = { store: join(dir, "store"), bus: join(dir, "bus"), sql: join(dir, "sql") };
  const entries = (await readdir(dir, { withFileTypes: true })).filter((entry) => !entry.isSocket());
  const names = entries.map((entry) => entry.name);
  if (names.includes(formatFile)) {
    checkFormat(dir, (await readFile(join(dir, formatFile), "utf8")).trim());
    return folders;
  }
  const taken = names.find((name) => Object.hasOwn(folders, name));
  if (taken !== undefined) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      `${dir} holds ${quote(taken)} but no ${formatFile}, so it is not a mesh's data folder; choose another with --data`,
    );
  }
  // By default the folder is made inside the user's project.
  if (names.length === 0) await writeFile(join(dir, ".gitignore"), "*\n");
  await writeFile(join(dir, `${formatFile}.new`), `${formatVersion}\n`);
  await rename(join(dir, `${formatFile}.new`), join(dir, formatFile));
  return folders;
}

function checkFormat(dir: string, found: string): void {
  if (found === String(formatVersion)) return;
  if (Number(found) > formatVersion) {
    throw new ReachError(
      "VERSION_CONFLICT",
      `a newer release wrote the data folder ${dir} in format ${found}, and this one reads format ${formatVersion}; ` +
        "upgrade agent-reach, or choose another folder with --data",
    );
  }
  throw new ReachError(
    "INVALID_ARGUMENT",
    `${join(dir, formatFile)} holds ${quote(found)}, which is not a format's number; ` +
      "restore the folder from a copy, or choose another with --data",
  );
}

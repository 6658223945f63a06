import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { frameBytes, ReachError } from "@agent-reach/protocol";
import type { ConfigFile } from "@agent-reach/sdk";
import { cannotRead, readText } from "../input/read-json.ts";

const configName = /\.(ya?ml|json)$/i;
/** Hidden files are where editors keep their locks and half-saved copies. */
const passedOver = /^(\.|node_modules$)/;

/** The named files, `-` for stdin, and the YAML and JSON files in and below the named folders. Each is read once. */
export async function readConfigFiles(paths: readonly string[]): Promise<ConfigFile[]> {
  const files: ConfigFile[] = [];
  const seen = new Set<string>();
  let length = 0;
  for (const given of new Set(paths)) {
    for await (const path of given === "-" ? [given] : filesAt(given, seen)) {
      const [name, stream] = path === "-" ? ["stdin", process.stdin] : [path, createReadStream(path)];
      const text = await readText(path === "-" ? name : JSON.stringify(name), stream, frameBytes);
      length += text.length;
      if (length > frameBytes) {
        const message = `with ${JSON.stringify(name)} the files pass ${frameBytes} bytes; apply fewer at a time`;
        throw new ReachError("TOO_LARGE", message);
      }
      files.push({ name, text });
    }
  }
  return files;
}

async function* filesAt(path: string, seen: Set<string>, named = true): AsyncGenerator<string> {
  const refuse = (error: NodeJS.ErrnoException): never => {
    throw cannotRead(JSON.stringify(path), error);
  };
  const wanted = named || configName.test(path);
  const found = await stat(path, { bigint: true }).catch((error) => (wanted ? refuse(error) : undefined));
  // Links can lead to one file twice, or round in a circle.
  if (!found || !(wanted || found.isDirectory()) || seen.has(`${found.dev}:${found.ino}`)) return;
  seen.add(`${found.dev}:${found.ino}`);
  if (found.isDirectory()) {
    const names = (await readdir(path).catch(refuse)).filter((name) => !passedOver.test(name));
    for (const name of names.sort()) yield* filesAt(join(path, name), seen, false);
  } else if (named || found.isFile()) {
    yield path;
  }
}

/** For files that are to be the whole configuration: the program or the editor that was writing them may have failed. */
export function refuseBlank(files: readonly ConfigFile[]): void {
  if (files.length === 0 || files.some(({ text }) => text.trim() !== "")) return;
  const message = 'the files are empty, so --prune would remove everything; for that, run "reach config rollback 0"';
  throw new ReachError("INVALID_ARGUMENT", message);
}

import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { basename } from "node:path";
import type { TaskFlags } from "../input/task-flags.ts";
import { type JsonLine, readJsonLines } from "./json-lines.ts";
import { digestOf } from "./line-keys.ts";
import { Spool } from "./spool.ts";

export interface InputLine extends JsonLine {
  digest: string;
}

export interface Input {
  /** For messages. */
  file: string;
  count: number;
  /** A copy, so that what runs is what was checked, even from a pipe or a file that changes. */
  lines: Spool<InputLine>;
  defaultName: string;
}

const maxChunkLines = 1000;
const maxChunkLength = 1024 * 1024;

/** Reads and checks all of a file, or of stdin for "-". */
export async function readInput(capability: string, path: string, flags: TaskFlags): Promise<Input> {
  const file = path === "-" ? "stdin" : path;
  const lines = await Spool.open<InputLine>();
  const content = createHash("sha256");
  let chunk: InputLine[] = [];
  let length = 0;
  let count = 0;
  for await (const { line, json } of readJsonLines(file, path === "-" ? process.stdin : createReadStream(path))) {
    const digest = digestOf(capability, json);
    content.update(digest);
    count++;
    length += json.length;
    if (chunk.push({ line, json, digest }) < maxChunkLines && length < maxChunkLength) continue;
    await lines.write(chunk);
    [chunk, length] = [[], 0];
  }
  if (chunk.length > 0) await lines.write(chunk);
  lines.end();
  // A file is known by its path, so that it can be edited. A pipe has only what came through it.
  const real = path !== "-" && (await stat(path)).isFile() ? await realpath(path) : undefined;
  // These can change an answer, so with others the earlier results do not stand.
  const { agent, agentTag = [], instance, version, context, project, session } = flags;
  const identity = [
    real ?? content.digest("hex"),
    capability,
    agent,
    agentTag.toSorted(),
    instance,
    version,
    context,
    project,
    ...(session === undefined ? [] : [session]),
  ];
  const suffix = createHash("sha256").update(JSON.stringify(identity)).digest("hex").slice(0, 12);
  return { file, count, lines, defaultName: `${real ? stemOf(real) : "stdin"}-${suffix}` };
}

/** The start of a file's name, as a word that needs no quotes and is no flag. */
function stemOf(path: string): string {
  return [...basename(path).replace(/^-|[^\p{L}\p{N}._-]+/gu, "_")].slice(0, 40).join("");
}

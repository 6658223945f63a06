import { access, constants, mkdir, writeFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { messageOf, ReachError } from "@agent-reach/protocol";
import { type Attached, fillIn, JsonText } from "@agent-reach/sdk/verbatim";
import type { Command } from "commander";
import { note } from "../output/streams.ts";

export interface SaveFlags {
  save?: string;
  json?: boolean;
}

/** Gives a payload with each of its files described, and saved if that was asked for. */
export type Saver = (payload: unknown) => Promise<unknown>;

/** With its extension and a number, a name of this many characters of any script fits in 255 bytes. */
const maxStemCharacters = 48;

export function addSaveFlag(command: Command): Command {
  return command.option("--save <folder>", "save the files that it holds here; none that is there is replaced");
}

/** Makes the folder at once, so that a bad path is known before anything runs. */
export async function openSaver({ save: folder, json }: SaveFlags): Promise<Saver> {
  if (folder !== undefined) {
    await mkdir(folder, { recursive: true })
      .then(() => access(folder, constants.W_OK))
      .catch((error) => cannotSave(folder, error));
  }
  return async (payload) => {
    if (!(payload instanceof JsonText) || payload.attachments.length === 0) return payload;
    if (folder !== undefined) return new JsonText(await saveFiles(payload, folder));
    if (!json) note("reach: files are only described here; --save FOLDER writes them");
    return payload;
  };
}

/** The JSON, with an object that describes each file in its place. */
export function describeFiles({ text, attachments }: JsonText, paths: readonly string[] = []): string {
  const described = attachments.map(({ pointer, value }, at): [string, string] => {
    const name = value instanceof File ? value.name : undefined;
    const [mediaType, size] = value instanceof Blob ? [value.type || undefined, value.size] : [undefined, value.length];
    return [pointer, JSON.stringify({ name, mediaType, size, path: paths[at] })];
  });
  return fillIn(text, new Map(described));
}

/** As `describeFiles`, with the `path` at which each was written. */
export async function saveFiles(payload: JsonText, folder: string): Promise<string> {
  const paths: string[] = [];
  const copies = new Map<string, number>();
  for (const attached of payload.attachments) {
    const { value } = attached;
    const bytes = value instanceof Blob ? new Uint8Array(await value.arrayBuffer()) : value;
    const [stem, extension] = nameOf(attached);
    for (let saved = false; !saved; ) {
      const copy = (copies.get(stem + extension) ?? 0) + 1;
      copies.set(stem + extension, copy);
      const path = join(folder, `${stem}${copy > 1 ? `-${copy}` : ""}${extension}`);
      saved = await writeFile(path, bytes, { flag: "wx" }).then(
        () => paths.push(path) > 0,
        (error) => error.code !== "EEXIST" && cannotSave(folder, error),
      );
    }
  }
  return describeFiles(payload, paths);
}

/** A name is its sender's text: it may not lead out of the folder, hide the file or pass for a flag. */
function nameOf({ pointer, value }: Attached): [stem: string, extension: string] {
  const given = (value instanceof File && value.name) || pointer.slice(1);
  const name = given.replace(/[/\\:*?"<>|\p{Cc}\p{Bidi_Control}]+/gu, "_").replace(/^[._ -]+/, "") || "file";
  const extension = extname(name).length <= 12 ? extname(name) : "";
  return [[...name.slice(0, name.length - extension.length)].slice(0, maxStemCharacters).join(""), extension];
}

function cannotSave(folder: string, error: unknown): never {
  const message = `cannot save files in ${JSON.stringify(folder)} (${messageOf(error)}); name a folder that can be written`;
  throw new ReachError("INVALID_ARGUMENT", message);
}

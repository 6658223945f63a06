// Files: those that people give the CLI, and those that the embedded mesh finds in its folder.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { crc32 } from "node:zlib";
import { defaultLimits } from "@agent-reach/protocol";
import { expect } from "vitest";
import { openMemoryBus } from "../../../packages/bus/src/index.ts";
import { readJsonLines } from "../../../packages/cli/src/batch/json-lines.ts";
import { readJson } from "../../../packages/cli/src/input/read-json.ts";
import { header, Lines } from "../../../packages/sdk/src/context/transfer/format.ts";
import { readRecords } from "../../../packages/sdk/src/context/transfer/read.ts";
import { Journal } from "../../../packages/store/src/journal.ts";
import { tempFolder } from "../../support/processes.ts";
import type { Parser } from "./parser.ts";

async function all<Item>(items: AsyncIterable<Item>) {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

let folder = "";

/** Gives the folder, which lasts as long as one test. */
function saved(path: string, text: string) {
  if (!existsSync(folder)) folder = tempFolder();
  mkdirSync(join(folder, path, ".."), { recursive: true });
  writeFileSync(join(folder, path), text);
  return folder;
}

/** Of a list, the items as lines. So a file is spoilt in its values too, and not only in its syntax. */
function linesOf(text: string, write = JSON.stringify) {
  try {
    return JSON.parse(text).reduce((lines, item) => `${lines}${write(item)}\n`, "");
  } catch {
    return text;
  }
}

const lines = new Lines();
const exported = [
  { case: "board", value: { project: "p", revision: 1n } },
  { case: "change", value: { key: "k", valueJson: "1", version: 1n, revision: 1n, author: "me", changedAtMs: 1n } },
  { case: "entry", value: { id: "a", type: "note", content: { body: { case: "json", value: "{}" } }, author: "me" } },
  { case: "end", value: { entries: 1, boards: 1, boardChanges: 1 } },
].reduce((text, record) => text + lines.write(record), header);

const frames = [{ format: 1 }, { a: [1, "译"] }, { b: null }];
const framed = (frame) => crc32(JSON.stringify(frame)).toString(16).padStart(8, "0") + JSON.stringify(frame);

const entry = (position: number) => ({ position, atMs: 2 ** 42, key: "k", body: "{}" });

export const files: Record<string, Parser> = {
  "a JSON argument": {
    valid: ['{"text":"hi",\n"n":[1,2.5e3]}'],
    // With the space, it names no file and not stdin.
    parse: async (text) => [JSON.parse(await readJson("it", ` ${text}`))],
  },
  "JSON Lines": {
    valid: ['\ufeff{"a":1}\r\n\n[2]\n"译"\r3'],
    async parse(text) {
      const read = await all(readJsonLines("f", Readable.from([Buffer.from(text)], { objectMode: false }), 4096));
      return read.map(({ json }) => JSON.parse(json));
    },
    runs: 80,
  },
  "an export": {
    valid: [exported, `[${exported.trim().replaceAll("\n", ",")}]`],
    async parse(text) {
      const file = await open(join(saved("f", linesOf(text)), "f"));
      return expect(await all(readRecords("f", file)).finally(() => file.close())).toHaveLength(4);
    },
    runs: 60,
  },
  "the store's journal": {
    valid: [linesOf(JSON.stringify(frames), framed)],
    async parse(text) {
      const replayed = [];
      (await Journal.open(join(saved("f", text), "f"), (frame) => replayed.push(frame))).close();
      // Whatever the damage, nothing is replayed that was not written.
      return expect(frames).toEqual(expect.arrayContaining(replayed));
    },
    runs: 60,
  },
  "a segment of the bus": {
    valid: [JSON.stringify([{ version: 1 }, entry(1), entry(2)])],
    async parse(text) {
      const dir = saved(`notices/${"1".padStart(16, "0")}.jsonl`, linesOf(text));
      const bus = await openMemoryBus({ dir, limits: defaultLimits });
      await bus.close();
      return bus;
    },
    runs: 60,
  },
};

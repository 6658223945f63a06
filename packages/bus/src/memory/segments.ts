import { appendFileSync, closeSync, mkdirSync, openSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { messageOf, ReachError } from "@agent-reach/protocol";
import { formatVersion } from "../format.ts";

export interface StoredEntry {
  position: number;
  atMs: number;
  key: string;
  body: string;
}

const segmentBytes = 4 * 1024 * 1024;
const segmentName = /^\d{16}\.jsonl$/;

/**
 * One kind of log on disk: files of JSON lines, each named for its first position and headed by its version.
 * No file is written again after a restart or a failed write, so only a file's last line can be torn.
 */
export class Segments {
  readonly #dir: string;
  /** Oldest first. */
  readonly #files: { path: string; lastPosition: number }[] = [];
  #open: { descriptor: number; bytes: number; file: { lastPosition: number } } | undefined;

  constructor(dir: string) {
    this.#dir = dir;
    mkdirSync(dir, { recursive: true });
  }

  /** Gives what earlier runs wrote, in order. Call it once, before anything else. */
  *recover(): Generator<StoredEntry> {
    const names = readdirSync(this.#dir).filter((name) => segmentName.test(name));
    for (const name of names.sort()) {
      const path = join(this.#dir, name);
      const entries = readSegment(path);
      this.#files.push({ path, lastPosition: entries.at(-1)?.position ?? 0 });
      yield* entries;
    }
  }

  append(entry: StoredEntry): void {
    try {
      let text = `${JSON.stringify(entry)}\n`;
      if (!this.#open) {
        const file = { path: join(this.#dir, `${String(entry.position).padStart(16, "0")}.jsonl`), lastPosition: 0 };
        this.#open = { descriptor: openSync(file.path, "w"), bytes: 0, file };
        this.#files.push(file);
        text = `${JSON.stringify({ version: formatVersion })}\n${text}`;
      }
      appendFileSync(this.#open.descriptor, text);
      this.#open.file.lastPosition = entry.position;
      this.#open.bytes += Buffer.byteLength(text);
      if (this.#open.bytes >= segmentBytes) this.close();
    } catch (error) {
      this.close();
      throw new ReachError("UNAVAILABLE", `cannot write to ${this.#dir} (${messageOf(error)}); check its disk`);
    }
  }

  /** Deletes the files that hold nothing after `position`. */
  dropThrough(position: number): void {
    for (let file = this.#files[0]; file && file.lastPosition <= position; file = this.#files[0]) {
      if (file === this.#open?.file) this.close();
      rmSync(file.path, { force: true });
      this.#files.shift();
    }
  }

  close(): void {
    if (this.#open) closeSync(this.#open.descriptor);
    this.#open = undefined;
  }
}

function readSegment(path: string): StoredEntry[] {
  // What follows the last newline is a torn write, which was never acknowledged.
  const [header, ...lines] = readFileSync(path, "utf8").split("\n").slice(0, -1);
  if (header === undefined) return [];
  const parse = <T>(line: string, types: Record<keyof T, string>): T => {
    try {
      const parsed = JSON.parse(line);
      if (Object.entries(types).every(([member, type]) => typeof parsed[member] === type)) return parsed;
    } catch {
      // Refused below.
    }
    const advice = "delete it, which loses only recent notices or progress";
    throw new ReachError("INVALID_ARGUMENT", `${path} is damaged; ${advice}`);
  };
  const { version } = parse<{ version: number }>(header, { version: "number" });
  if (version > formatVersion) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      `${path} has format version ${version}, and this release reads ${formatVersion}; upgrade Agent-Reach`,
    );
  }
  return lines.map((line) =>
    parse<StoredEntry>(line, { position: "number", atMs: "number", key: "string", body: "string" }),
  );
}

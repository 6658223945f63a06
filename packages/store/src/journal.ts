import {
  closeSync,
  createReadStream,
  existsSync,
  fsyncSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  writeSync,
} from "node:fs";
import { dirname } from "node:path";
import { crc32 } from "node:zlib";
import { ReachError } from "@agent-reach/protocol";

const journalFormat = 1;
const newline = 0x0a;
const checksumLength = 8;

const checksumOf = (json: string | Buffer): string => crc32(json).toString(16).padStart(checksumLength, "0");

/**
 * A file of frames, one to a line: the CRC-32 of its JSON in hex, then the JSON. The first frame states the format.
 * A frame is handed to the system before `append` returns, so it survives the death of the process, though not a
 * loss of power. Only a last line with no end can be a write that was cut short; any other fault is damage.
 */
export class Journal<Frame> {
  readonly #path: string;
  readonly #draftPath: string;
  #fd = -1;
  #bytes = 0;

  private constructor(path: string) {
    this.#path = path;
    this.#draftPath = `${path}.new`;
  }

  /** Gives every stored frame to `replay`, in order. */
  static async open<Frame>(path: string, replay: (frame: Frame) => void): Promise<Journal<Frame>> {
    const journal = new Journal<Frame>(path);
    mkdirSync(dirname(path), { recursive: true });
    rmSync(journal.#draftPath, { force: true });
    if (existsSync(path)) await journal.#load(replay);
    else journal.replace([]);
    return journal;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** What a failed write leaves has no line end, and the next frame is written over it. */
  append(frame: Frame): void {
    this.#bytes += writeFrame(this.#fd, this.#bytes, frame);
  }

  /** Swaps the whole file at one instant. If it throws, the old one still stands. */
  replace(frames: Iterable<Frame>): void {
    const fd = openSync(this.#draftPath, "w");
    let bytes = 0;
    try {
      bytes += writeFrame(fd, bytes, { format: journalFormat });
      for (const frame of frames) bytes += writeFrame(fd, bytes, frame);
      fsyncSync(fd);
      renameSync(this.#draftPath, this.#path);
    } catch (error) {
      closeSync(fd);
      rmSync(this.#draftPath, { force: true });
      throw error;
    }
    this.close();
    this.#fd = fd;
    this.#bytes = bytes;
  }

  close(): void {
    if (this.#fd >= 0) closeSync(this.#fd);
    this.#fd = -1;
  }

  async #load(replay: (frame: Frame) => void): Promise<void> {
    for await (const line of wholeLines(this.#path)) {
      const json = line.subarray(checksumLength);
      if (line.toString("latin1", 0, checksumLength) !== checksumOf(json)) throw this.#damaged();
      const frame = JSON.parse(json.toString());
      if (this.#bytes > 0) replay(frame);
      else if (frame.format !== journalFormat) {
        throw new ReachError(
          "INVALID_ARGUMENT",
          `${this.#path} is in journal format ${frame.format}, and this version reads format ${journalFormat}; ` +
            "upgrade agent-reach, or use another data folder",
        );
      }
      this.#bytes += line.length + 1;
    }
    // The first frame arrives by rename, so it is never torn.
    if (this.#bytes === 0) throw this.#damaged();
    this.#fd = openSync(this.#path, "r+");
    ftruncateSync(this.#fd, this.#bytes);
  }

  #damaged(): ReachError {
    const keep = this.#bytes > 0 ? `cut it to ${this.#bytes} bytes to keep what came before, ` : "";
    return new ReachError(
      "INVALID_ARGUMENT",
      `${this.#path} is damaged at byte ${this.#bytes}; restore it from a copy, ${keep}or move it away to start empty`,
    );
  }
}

function writeFrame(fd: number, position: number, frame: unknown): number {
  const json = JSON.stringify(frame);
  const line = Buffer.from(`${checksumOf(json)}${json}\n`);
  for (let done = 0; done < line.length; ) done += writeSync(fd, line, done, line.length - done, position + done);
  return line.length;
}

async function* wholeLines(path: string): AsyncGenerator<Buffer> {
  let parts: Buffer[] = [];
  for await (const chunk of createReadStream(path, { highWaterMark: 1024 * 1024 }) as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end = chunk.indexOf(newline); end >= 0; end = chunk.indexOf(newline, start)) {
      yield Buffer.concat([...parts, chunk.subarray(start, end)]);
      parts = [];
      start = end + 1;
    }
    parts.push(chunk.subarray(start));
  }
}

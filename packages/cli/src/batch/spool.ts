import { randomUUID } from "node:crypto";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf, ReachError } from "@agent-reach/protocol";

/** A queue of chunks on disk, with one writer and one reader. Its file has no name, so even SIGKILL leaves nothing. */
export class Spool<Item> {
  readonly #file: FileHandle;
  readonly #lengths: number[] = [];
  #ended = false;
  #wake = (): void => {};

  private constructor(file: FileHandle) {
    this.#file = file;
  }

  static async open<Item>(): Promise<Spool<Item>> {
    const path = join(tmpdir(), `reach-batch-${randomUUID()}`);
    const file = await open(path, "ax+", 0o600).catch(cannotSpool);
    await unlink(path);
    return new Spool(file);
  }

  async write(chunk: Item[]): Promise<void> {
    const bytes = Buffer.from(JSON.stringify(chunk));
    await this.#file.appendFile(bytes).catch(cannotSpool);
    this.#lengths.push(bytes.length);
    this.#wake();
  }

  end(): void {
    this.#ended = true;
    this.#wake();
  }

  /** Yields every chunk, and waits for more until the end. Then it closes the file. */
  async *read(): AsyncGenerator<Item[], void> {
    for (let index = 0, position = 0; !this.#ended || index < this.#lengths.length; ) {
      const length = this.#lengths[index];
      if (length === undefined) await new Promise<void>((resolve) => (this.#wake = resolve));
      else {
        const { buffer } = await this.#file.read(Buffer.alloc(length), 0, length, position);
        index++;
        position += length;
        yield JSON.parse(buffer.toString());
      }
    }
    await this.#file.close();
  }
}

function cannotSpool(error: unknown): never {
  const advice = "set TMPDIR to a folder that has room for a copy of the input";
  throw new ReachError("INVALID_ARGUMENT", `cannot write a temporary file (${messageOf(error)}); ${advice}`);
}

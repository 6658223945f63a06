import { Command } from "ioredis";
import type { ScriptCall } from "./redis-layout.ts";

/** What comes before an argument of each of the usual lengths. */
const headers = Array.from({ length: 1024 }, (_, length) => `\r\n$${length}\r\n`);

/**
 * An EVAL that writes itself in one piece. A commit has hundreds of arguments, and the way in which ioredis strings
 * them together made a sixth of a router's garbage.
 */
export class Eval extends Command {
  readonly #bytes: Buffer;

  constructor(script: string, { keys, args }: ScriptCall) {
    super("eval", [], { replyEncoding: "utf8" });
    const words = ["eval", script, `${keys.length}`].concat(keys, args);
    const ifAscii = textOf(words, (word) => word.length);
    this.#bytes =
      Buffer.byteLength(ifAscii) === ifAscii.length
        ? Buffer.from(ifAscii, "latin1")
        : Buffer.from(textOf(words, Buffer.byteLength));
  }

  get byteLength(): number {
    return this.#bytes.length;
  }

  override toWritable(): Buffer {
    return this.#bytes;
  }
}

function textOf(words: string[], bytesOf: (word: string) => number): string {
  const parts = new Array<string>(2 * words.length + 2);
  let at = 0;
  parts[at++] = `*${words.length}`;
  for (const word of words) {
    const bytes = bytesOf(word);
    parts[at++] = headers[bytes] ?? `\r\n$${bytes}\r\n`;
    parts[at++] = word;
  }
  parts[at] = "\r\n";
  return parts.join("");
}

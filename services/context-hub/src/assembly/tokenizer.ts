import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";

export const encodings = ["o200k_base", "cl100k_base"] as const;
export type Encoding = (typeof encodings)[number];

/** The longest token of either encoding. */
export const maxTokenBytes = 128;

/** A vocabulary takes about 70 MB, which a hub that has stopped assembling gets back. */
const idleMs = 5 * 60_000;
/** The library's cache keeps the texts that it has counted alive, and bounds only their number. */
const maxCachedCharacters = 8 * 1024 * 1024;

// With no special token disallowed, and none allowed, "<|endoftext|>" is counted as the text that it is.
const program = `
  const { parentPort } = require("node:worker_threads");
  parentPort.on("message", ({ library, texts, forget }) => {
    const { countTokens, clearMergeCache } = require(library);
    if (forget) clearMergeCache();
    parentPort.postMessage(texts.map((text) => countTokens(text, { disallowedSpecial: new Set() })));
  });`;

/**
 * Counting has a thread of its own because it cannot be cut into turns: loading a vocabulary takes a quarter of a
 * second, and an unbroken run of characters is merged in one step, which for 512 KiB takes over a second.
 */
class CountingThread {
  // The process's own flags, such as --input-type, can stop a worker from starting.
  readonly #worker = new Worker(program, { eval: true, execArgv: [] });
  readonly #waiting: { resolve(counts: number[]): void; reject(error: Error): void }[] = [];
  readonly #idle = setTimeout(() => this.#waiting.length === 0 && this.#end(), idleMs).unref();
  readonly #cachedCharacters = new Map<Encoding, number>();
  ended = false;

  constructor() {
    this.#worker.on("message", (counts: number[]) => {
      this.#waiting.shift()?.resolve(counts);
      this.#idle.refresh();
      if (this.#waiting.length === 0) this.#worker.unref();
    });
    this.#worker.on("error", (error: Error) => {
      this.#end();
      for (const { reject } of this.#waiting.splice(0)) reject(error);
    });
  }

  count(encoding: Encoding, texts: string[]): Promise<number[]> {
    const library = createRequire(import.meta.url).resolve(`gpt-tokenizer/encoding/${encoding}`);
    const cached = this.#cachedCharacters.get(encoding) ?? 0;
    const forget = cached > maxCachedCharacters;
    const characters = texts.reduce((sum, text) => sum + text.length, forget ? 0 : cached);
    this.#cachedCharacters.set(encoding, characters);
    this.#worker.ref();
    this.#worker.postMessage({ library, texts, forget });
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }

  #end(): void {
    this.ended = true;
    clearTimeout(this.#idle);
    void this.#worker.terminate();
  }
}

let thread: CountingThread | undefined;

export async function countTokens(encoding: Encoding, text: string): Promise<number> {
  return (await countEach(encoding, [text]))[0] as number;
}

function countEach(encoding: Encoding, texts: string[]): Promise<number[]> {
  if (!thread || thread.ended) thread = new CountingThread();
  return thread.count(encoding, texts);
}

/** The tokens of each text, or infinity for one that is found to be far past `most` before its end is reached. */
export async function countUpTo(encoding: Encoding, texts: string[], most: number): Promise<number[]> {
  const counts = texts.map(() => Number.POSITIVE_INFINITY);
  // A start can take a few tokens more than the whole, whose next characters would have merged with its last.
  const farPast = most + maxTokenBytes;
  let open = texts.map((text, at) => ({ text, at }));
  for (let length = 8 * farPast; open.length > 0; length *= 4) {
    const starts = open.map(({ text }) => text.slice(0, length));
    const found = await countEach(encoding, starts);
    open = open.filter(({ text, at }, place) => {
      const count = found[place] as number;
      if (text.length <= length) counts[at] = count;
      return text.length > length && count <= farPast;
    });
  }
  return counts;
}

import type { Artifact, Part } from "@a2a-js/sdk";
import { contentOf } from "../parts.ts";
import { maxReplyBytes, tooLarge } from "./guarded-fetch.ts";

interface Kept {
  parts: Part[];
  bytes: number;
  /** Of its text as it stands, and as far as that has been emitted. A replay starts the first again. */
  length: number;
  said: string;
  /** It was replaced by other words, and deltas cannot take any back. */
  rewritten: boolean;
}

/** So that a flood of empty parts reaches the limit too. */
const bytesOfAnyPart = 64;
/** Whole characters, and few enough for any event. */
const pieces = /.{1,32768}/gsu;

/** What an outside task has produced so far. Each word of it is emitted once, however often the agent repeats it. */
export class Artifacts {
  readonly #emit: (text: string) => void;
  readonly #kept = new Map<string, Kept>();
  #bytes = 0;
  /** What was said is kept when its artifact is replaced, so it is counted apart. */
  #saidLength = 0;

  constructor(emit: (text: string) => void) {
    this.#emit = emit;
  }

  get parts(): Part[][] {
    return [...this.#kept.values()].map(({ parts }) => parts);
  }

  add({ artifactId, parts }: Artifact, append: boolean): void {
    const kept = this.#kept.get(artifactId) ?? { parts: [], bytes: 0, length: 0, said: "", rewritten: false };
    if (!this.#kept.has(artifactId)) this.#bytes += bytesOfAnyPart + artifactId.length;
    this.#kept.set(artifactId, kept);
    if (!append) {
      this.#bytes -= kept.bytes;
      Object.assign(kept, { parts: [], bytes: 0, length: 0 });
    }
    for (const part of parts) {
      const bytes = sizeOf(part);
      kept.parts.push({ ...part, metadata: undefined });
      kept.bytes += bytes;
      this.#bytes += bytes;
    }
    if (Math.max(this.#bytes, this.#saidLength) > maxReplyBytes) throw tooLarge("what the agent has produced");
    this.#say(kept, contentOf(parts).texts.join(""));
  }

  #say(kept: Kept, text: string): void {
    const repeated = kept.length < kept.said.length ? kept.said.slice(kept.length, kept.length + text.length) : "";
    kept.length += text.length;
    kept.rewritten ||= !text.startsWith(repeated);
    if (kept.rewritten) return;
    const fresh = text.slice(repeated.length);
    kept.said += fresh;
    this.#saidLength += fresh.length;
    for (const [piece] of fresh.matchAll(pieces)) this.#emit(piece);
  }
}

function sizeOf({ content, filename, mediaType }: Part): number {
  const size = content?.$case === "data" ? JSON.stringify(content.value).length : (content?.value.length ?? 0);
  return bytesOfAnyPart + size + filename.length + mediaType.length;
}

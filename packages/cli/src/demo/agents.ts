import { pause } from "@agent-reach/protocol";
import type { Mesh, Task } from "@agent-reach/sdk";

export interface Passage {
  text: string;
}

export interface Digest {
  sentences: number;
  words: number;
  longest: string;
  /** The context entry that holds the above. */
  entry: string;
}

export const input = { type: "object", required: ["text"], properties: { text: { type: "string", maxLength: 5000 } } };

/** An object's schema, from the types of its fields. */
export function objectOf(types: Record<string, string>): Record<string, unknown> {
  const properties = Object.fromEntries(Object.entries(types).map(([field, type]) => [field, { type }]));
  return { type: "object", required: Object.keys(types), properties };
}

function segmentsOf(text: string, granularity: "word" | "sentence"): Intl.SegmentData[] {
  return [...new Intl.Segmenter("en", { granularity }).segment(text)];
}

export function countWords({ text }: Passage): { words: number } {
  return { words: segmentsOf(text, "word").filter(({ isWordLike }) => isWordLike).length };
}

function splitSentences({ text }: Passage): string[] {
  return segmentsOf(text, "sentence")
    .map(({ segment }) => segment.trim())
    .filter(Boolean);
}

const wordPauseMs = 120;

async function readAloud({ text }: Passage, task: Task): Promise<{ words: number }> {
  for (const { segment, isWordLike } of segmentsOf(text, "word")) {
    task.signal.throwIfAborted();
    task.emit(segment);
    if (isWordLike) await pause(wordPauseMs, task.signal);
  }
  return countWords({ text });
}

async function digest(mesh: Mesh, passage: Passage, task: Task): Promise<Digest> {
  const source = await mesh.context.write({ type: "artifact", content: passage, summary: passage.text.slice(0, 80) });
  const sentences = (await task.call("demo.split", passage)) as string[];
  const counted = await Promise.all(
    sentences.map(async (text) => ({ text, ...((await task.call("demo.count", { text })) as { words: number }) })),
  );
  const words = counted.reduce((sum, sentence) => sum + sentence.words, 0);
  const content = {
    sentences: sentences.length,
    words,
    longest: counted.sort((a, b) => b.words - a.words)[0]?.text ?? "",
  };
  const summary = `sentences: ${sentences.length}, words: ${words}`;
  const entry = await mesh.context.write({ type: "final_result", content, summary, parents: [source.id] });
  return { ...content, entry: entry.id };
}

/** Their names begin with "demo", so that they never take the work of a user's first agent. */
export function serveDemoAgent(
  mesh: Mesh,
  name: string,
  capabilities: Parameters<Mesh["serve"]>[0]["capabilities"],
): Promise<unknown> {
  return mesh.serve({ name, version: "1.0.0", tags: ["demo"], drainOnSigterm: false, capabilities });
}

export async function serveDemoAgents(mesh: Mesh): Promise<void> {
  await Promise.all([
    serveDemoAgent(mesh, "demo-counter", {
      "demo.count": {
        description: "Counts the words of a text, in any language",
        input,
        output: objectOf({ words: "integer" }),
        handler: countWords,
      },
      "demo.split": {
        description: "Splits a text into sentences",
        input,
        output: { type: "array", items: { type: "string" } },
        handler: splitSentences,
      },
    }),
    serveDemoAgent(mesh, "demo-reader", {
      "demo.read": {
        description: "Streams a text word by word",
        input,
        output: objectOf({ words: "integer" }),
        handler: readAloud,
      },
    }),
    serveDemoAgent(mesh, "demo-editor", {
      "demo.digest": {
        description: "Sums a text up by calling other agents, and writes context",
        input,
        output: objectOf({ sentences: "integer", words: "integer", longest: "string", entry: "string" }),
        handler: (passage: Passage, task: Task) => digest(mesh, passage, task),
      },
    }),
  ]);
}

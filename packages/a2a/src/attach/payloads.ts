// The one input and output of every skill, since a card gives no schemas.
import type { Part } from "@a2a-js/sdk";
import { isObject } from "@agent-reach/protocol";
import { PermanentError } from "@agent-reach/sdk";
import { type Content, contentOf, type FileLink, filePart, textPart, valuePart } from "../parts.ts";

export interface Input {
  text?: string;
  data?: unknown;
  files?: unknown[];
  contextId?: string;
}

export interface Output {
  text: string;
  data: unknown[];
  files: Content["files"];
  contextId: string;
}

export const inputSchema = {
  type: "object",
  properties: {
    text: { type: "string", description: "The message, in words" },
    data: { description: "Any JSON to send with it" },
    files: {
      type: "array",
      items: { format: "binary" },
      description: "Files, or links as { url, filename, mediaType }",
    },
    contextId: { type: "string", description: "That of an earlier output, to go on with its conversation" },
  },
  additionalProperties: false,
};

export const outputSchema = {
  type: "object",
  properties: {
    text: { type: "string", description: "All the text of the reply" },
    data: { type: "array", items: {}, description: "Its data parts" },
    files: { type: "array", items: {}, description: "Its files, and its links as { url, filename, mediaType }" },
    contextId: { type: "string" },
  },
  required: ["text", "data", "files", "contextId"],
};

export async function partsOf({ text, data, files = [] }: Input, takesJson: boolean): Promise<Part[]> {
  const parts = [
    ...(text === undefined ? [] : [textPart(text)]),
    ...(data === undefined ? [] : [valuePart(data, takesJson)]),
    ...(await Promise.all(files.map((file, at) => filePart(checkedFile(file, at))))),
  ];
  if (parts.length > 0) return parts;
  throw new PermanentError('the input has nothing to send; give "text", "data" or "files"', { code: "INVALID_INPUT" });
}

function checkedFile(file: unknown, at: number): Blob | Uint8Array | FileLink {
  if (file instanceof Blob || file instanceof Uint8Array) return file;
  if (isObject(file) && typeof file.url === "string") {
    return { url: file.url, filename: String(file.filename ?? ""), mediaType: String(file.mediaType ?? "") };
  }
  throw new PermanentError(`input.files[${at}] is neither a file nor { url }`, { code: "INVALID_INPUT" });
}

/** The text parts of one artifact are chunks of one text. */
export function outputOf(groups: readonly (readonly Part[])[], contextId: string): Output {
  const contents = groups.map(contentOf);
  const texts = contents.map(({ texts }) => texts.join("")).filter(Boolean);
  return {
    text: texts.join("\n\n"),
    data: contents.flatMap(({ data }) => data),
    files: contents.flatMap(({ files }) => files),
    contextId,
  };
}

/** A message as a person would read it. */
export function wordsOf(parts: readonly Part[] = []): string {
  const { texts, data } = contentOf(parts);
  return [...texts, ...data.map((value) => JSON.stringify(value))].join("\n");
}

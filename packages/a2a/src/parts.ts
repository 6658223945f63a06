// A2A's parts, to and from the values that the mesh carries.
import type { Part } from "@a2a-js/sdk";
import { isObject } from "@agent-reach/protocol";

/** A file that a part only points to. Nothing here ever fetches one. */
export interface FileLink {
  url: string;
  filename: string;
  mediaType: string;
}

export interface Content {
  texts: string[];
  data: unknown[];
  files: (File | FileLink)[];
}

export const textType = "text/plain";
export const jsonType = "application/json";
export const bytesType = "application/octet-stream";

function part(content: Part["content"], mediaType: string, filename = ""): Part {
  return { content, mediaType, filename, metadata: undefined };
}

export function textPart(text: string): Part {
  return part({ $case: "text", value: text }, textType);
}

/** A string is text, and any other JSON is data: as text too, for a reader that takes no JSON. */
export function valuePart(value: unknown, takesJson = true): Part {
  if (typeof value === "string") return textPart(value);
  // The official SDK reads `data: null` as a part with nothing in it.
  return takesJson && value !== null ? part({ $case: "data", value }, jsonType) : textPart(JSON.stringify(value));
}

export async function filePart(file: Blob | Uint8Array | FileLink): Promise<Part> {
  if ("url" in file) return part({ $case: "url", value: file.url }, file.mediaType ?? "", file.filename);
  if (!(file instanceof Blob)) return part({ $case: "raw", value: Buffer.from(file) }, bytesType);
  const value = Buffer.from(await file.arrayBuffer());
  return part({ $case: "raw", value }, file.type || bytesType, file instanceof File ? file.name : "");
}

export function contentOf(parts: readonly Part[]): Content {
  const found: Content = { texts: [], data: [], files: [] };
  for (const { content, filename, mediaType } of parts) {
    if (content?.$case === "text") found.texts.push(content.value);
    if (content?.$case === "data") found.data.push(content.value);
    if (content?.$case === "url") found.files.push({ url: content.value, filename, mediaType });
    if (content?.$case === "raw") found.files.push(new File([content.value], filename, { type: mediaType }));
  }
  return found;
}

/** Whether JSON is among the media types that somebody takes. An empty list rules nothing out. */
export function includesJson(modes: readonly string[] = []): boolean {
  return modes.length === 0 || modes.some((mode) => /json|^(\*|application)\/\*|^data$/i.test(mode));
}

/** Whether this is a part in A2A's JSON. */
export function isWirePart(part: unknown): boolean {
  if (!isObject(part)) return false;
  const { text, data, raw, url } = part;
  if ([text, data, raw, url].filter((member) => member != null).length !== 1) return false;
  return data != null || typeof (text ?? url) === "string" || (typeof raw === "string" && !/[^\w+/=\s-]/.test(raw));
}

// A payload, whose files travel beside its JSON, as MCP's contents.
import { isUtf8 } from "node:buffer";
import { fillIn, type JsonText } from "@agent-reach/sdk/verbatim";
import type { BlobResourceContents, TextResourceContents } from "@modelcontextprotocol/server";

export type FileContents = (TextResourceContents | BlobResourceContents) & { mimeType: string };

export interface Opened {
  /** With the URI of each file in its place: to a schema, a file is a string. */
  value: unknown;
  /** A string as it is, and anything else as JSON, with every digit. */
  text: string;
  files: FileContents[];
  /** The payload is one file and nothing else. */
  isFile: boolean;
}

export async function open({ text, attachments }: JsonText): Promise<Opened> {
  const uris = new Map<string, string>();
  const files = await Promise.all(
    attachments.map(({ pointer, value }, at) => {
      const uri = `attachment:${at + 1}${value instanceof File ? `/${encodeURIComponent(value.name)}` : ""}`;
      uris.set(pointer, JSON.stringify(uri));
      return contentsOf(uri, value);
    }),
  );
  const json = fillIn(text, uris);
  const value: unknown = JSON.parse(json);
  return { value, text: typeof value === "string" ? value : json, files, isFile: uris.has("") };
}

async function contentsOf(uri: string, file: Blob | Uint8Array): Promise<FileContents> {
  const mimeType = (file instanceof Blob && file.type) || "application/octet-stream";
  const bytes = file instanceof Blob ? Buffer.from(await file.arrayBuffer()) : Buffer.from(file);
  return /^text\/|^application\/(.+\+)?(json|xml)\b/.test(mimeType) && isUtf8(bytes)
    ? { uri, mimeType, text: bytes.toString() }
    : { uri, mimeType, blob: bytes.toString("base64") };
}

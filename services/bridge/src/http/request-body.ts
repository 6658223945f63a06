import { randomUUID } from "node:crypto";
import { isMap, type RequestSpec } from "@agent-reach/config/http";
import { quote } from "@agent-reach/protocol";
import { isAbsent, isBytes, jsonOf, type Named, pairsOf, textOf } from "./escaping.ts";
import { invalidInput } from "./failure.ts";
import type { Templates } from "./templates.ts";

export interface Body {
  bytes: Buffer;
  type: string;
}

const wholeInput = '"${{ input }}"';
const methodsWithBody = ["POST", "PUT", "PATCH"];

/** `type` is the Content-Type that the file gives, if it does. */
export async function bodyOf(
  spec: RequestSpec,
  templates: Templates,
  type: string | undefined,
): Promise<Body | undefined> {
  const { method = "GET", encoding = "json", body = methodsWithBody.includes(method) ? wholeInput : "null" } = spec;
  const { input } = templates;
  const typed = (text: string, byDefault: string): Body => ({ bytes: Buffer.from(text), type: type ?? byDefault });
  if (encoding === "json" && body === wholeInput && input.attachments.length === 0 && input.text !== "null") {
    return typed(input.text, "application/json");
  }
  const value = templates.value(body, "the body", encoding === "text" ? escapingFor(type ?? "") : undefined);
  if (isAbsent(value)) return undefined;
  if (isBytes(value) && (encoding === "json" || encoding === "text")) {
    const blob = blobOf(value);
    return { bytes: Buffer.from(await blob.arrayBuffer()), type: type ?? (blob.type || "application/octet-stream") };
  }
  if (encoding === "json") return typed(jsonOf(value, "the body"), "application/json");
  if (encoding === "text") return typed(textOf(value, "the body"), "text/plain; charset=utf-8");
  if (!isMap(value)) throw invalidInput(`the body must be a mapping of names to values, to be sent as a form`);
  const fields = Object.entries(value);
  if (encoding === "multipart") return multipart(fields);
  return typed(pairsOf(fields, spec.styles, "the form").join("&"), "application/x-www-form-urlencoded");
}

/** For values within a document that the file writes out as text. */
function escapingFor(type: string): ((text: string) => string) | undefined {
  if (/[/+](xml|html)\b/i.test(type)) return (text) => text.replace(/[<>&"'\r]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  if (/[/+-](nd)?json/i.test(type)) return (text) => JSON.stringify(text).slice(1, -1);
  return /urlencoded/i.test(type) ? (text) => encodeURIComponent(textOf(text, "the body")) : undefined;
}

const blobOf = (bytes: Blob | Uint8Array): Blob => (bytes instanceof Uint8Array ? new Blob([bytes]) : bytes);

/** Not `FormData`, which turns each line end of a value into CRLF, and cannot give a part of JSON its type. */
async function multipart(fields: Named): Promise<Body> {
  const boundary = `reach-${randomUUID()}`;
  const parts = fields.flatMap(([name, value]) =>
    [value].flat().flatMap((item) => (isAbsent(item) ? [] : [`--${boundary}\r\n`, ...partOf(name, item), "\r\n"])),
  );
  const bytes = Buffer.from(await new Blob([...parts, `--${boundary}--\r\n`]).arrayBuffer());
  return { bytes, type: `multipart/form-data; boundary=${boundary}` };
}

function partOf(name: string, item: unknown): [head: string, content: string | Blob] {
  const what = `${quote(name)} in the form`;
  const quoted = (text: string): string => `"${textOf(text, what).replace(/["\r\n]/g, encodeURIComponent)}"`;
  const head = `Content-Disposition: form-data; name=${quoted(name)}`;
  if (isBytes(item)) {
    const [blob, filename] = [blobOf(item), quoted((item as { name?: string }).name || name)];
    return [`${head}; filename=${filename}\r\nContent-Type: ${blob.type || "application/octet-stream"}\r\n\r\n`, blob];
  }
  if (isMap(item) || Array.isArray(item))
    return [`${head}\r\nContent-Type: application/json\r\n\r\n`, jsonOf(item, what)];
  return [`${head}\r\n\r\n`, textOf(item, what)];
}

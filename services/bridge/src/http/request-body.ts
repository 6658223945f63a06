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

async function multipart(fields: Named): Promise<Body> {
  const form = new FormData();
  for (const [name, value] of fields) {
    const what = `${quote(name)} in the form`;
    for (const item of [value].flat()) {
      if (isBytes(item)) {
        form.append(name, blobOf(item), (item as { name?: string }).name || name);
      } else if (!isAbsent(item)) {
        form.append(name, isMap(item) || Array.isArray(item) ? jsonOf(item, what) : textOf(item, what));
      }
    }
  }
  const encoded = new Response(form);
  return { bytes: Buffer.from(await encoded.arrayBuffer()), type: encoded.headers.get("content-type") as string };
}

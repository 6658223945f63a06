import { quote, ReachError } from "@agent-reach/protocol";
import { type Attached, fillIn, JsonText, stringifyWith, tokensOf } from "@agent-reach/sdk/verbatim";
import { errorData } from "../problem.ts";

export async function json(value: unknown, status = 200, headers: Record<string, string> = {}): Promise<Response> {
  return new Response(await toJson(value), { status, headers: { "content-type": "application/json", ...headers } });
}

/** Each payload is written as it came, with an object in the place of each of its files. */
export async function toJson(value: unknown): Promise<string> {
  const withFiles = new Map<JsonText, string>();
  const written = (part: object): string | undefined => {
    if (part instanceof ReachError) return JSON.stringify(errorData(part));
    if (!(part instanceof JsonText)) return undefined;
    if (part.attachments.length === 0) return part.text;
    if (!withFiles.has(part)) withFiles.set(part, "");
    return withFiles.get(part);
  };
  const text = stringifyWith(value, written);
  if (withFiles.size === 0) return text;
  // A file can only be read asynchronously, so the first writing has merely found them.
  for (const payload of withFiles.keys()) {
    withFiles.set(payload, fillIn(payload.text, new Map(await Promise.all(payload.attachments.map(fileOf)))));
  }
  return stringifyWith(value, written);
}

async function fileOf({ pointer, value }: Attached): Promise<[pointer: string, json: string]> {
  const name = value instanceof File ? value.name : undefined;
  const mediaType = (value instanceof Blob && value.type) || undefined;
  const bytes = Buffer.from(value instanceof Blob ? new Uint8Array(await value.arrayBuffer()) : value);
  return [pointer, JSON.stringify({ name, mediaType, size: bytes.length, base64: bytes.toString("base64") })];
}

/** The members of a body that must be an object, of which `verbatim` is kept as it was written. */
export function membersOf(body: JsonText | undefined, example: string, verbatim?: string): Record<string, unknown> {
  const text = body?.text ?? "null";
  const members: unknown = JSON.parse(text);
  if (!isObject(members))
    throw new ReachError("INVALID_ARGUMENT", `the body must be a JSON object, such as ${example}`);
  if (verbatim === undefined) return members;
  let depth = 0;
  let previous = "";
  let from: number | undefined;
  for (const [start, end] of tokensOf(text)) {
    const token = text.slice(start, end);
    if (depth === 1 && token === ":" && JSON.parse(previous) === verbatim) from = end;
    if (depth === 1 && from !== undefined && (token === "," || token === "}")) {
      members[verbatim] = new JsonText(text.slice(from, start).trim());
      from = undefined;
    }
    if (token === "{" || token === "[") depth++;
    else if (token === "}" || token === "]") depth--;
    previous = token;
  }
  return members;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The SDK checks its value. */
export function soleMember(members: Record<string, unknown>, member: string): unknown {
  const unknown = Object.keys(members).find((given) => given !== member);
  if (unknown === undefined) return members[member];
  throw new ReachError("INVALID_ARGUMENT", `the body has ${quote(unknown)}; give only "${member}"`);
}

import { checkSize, frameBytes, isObject, quote, ReachError } from "@agent-reach/protocol";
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

/** The members of a body that must be an object, of which `verbatim` is kept as it was written, and is never parsed. */
export function membersOf(body: JsonText | undefined, example: string, verbatim?: string): Record<string, unknown> {
  const text = body?.text ?? "null";
  const [from, to] = (verbatim !== undefined && placeOf(verbatim, text)) || [];
  const rest = from === undefined ? text : `${text.slice(0, from)}null${text.slice(to)}`;
  checkSize(verbatim === undefined ? "the body" : `the body without its ${verbatim}`, rest, frameBytes, "send less");
  const members: unknown = JSON.parse(rest);
  if (!isObject(members))
    throw new ReachError("INVALID_ARGUMENT", `the body must be a JSON object, such as ${example}`);
  if (verbatim !== undefined && from !== undefined) members[verbatim] = new JsonText(text.slice(from, to).trim());
  return members;
}

/** Where the value of an object's member stands. Of several with that name the last counts, as for `JSON.parse`. */
function placeOf(member: string, json: string): [from: number, to: number] | undefined {
  let place: [number, number] | undefined;
  let depth = 0;
  let previous = "";
  let from: number | undefined;
  for (const [start, end] of tokensOf(json)) {
    const token = json.slice(start, end);
    if (depth === 1 && token === ":" && JSON.parse(previous) === member) from = end;
    if (depth === 1 && from !== undefined && (token === "," || token === "}")) {
      place = [from, start];
      from = undefined;
    }
    if (token === "{" || token === "[") depth++;
    else if (token === "}" || token === "]") depth--;
    previous = token;
  }
  return place;
}

/** The SDK checks its value. */
export function soleMember(members: Record<string, unknown>, member: string): unknown {
  const unknown = Object.keys(members).find((given) => given !== member);
  if (unknown === undefined) return members[member];
  throw new ReachError("INVALID_ARGUMENT", `the body has ${quote(unknown)}; give only "${member}"`);
}

// JSON text to values and back, with every digit kept.
import {
  defaultLimits,
  maxAttachments,
  maxJsonDepth,
  nestsTooDeep,
  pointerKey,
  pointerStep,
  ReachError,
} from "@agent-reach/protocol";
import { Digits, isMap, keysOf, kindOf, type Members } from "./values.ts";

/** An attachment, and the JSON Pointer of the `null` that stands for it in the text. */
export interface AttachedLeaf<Leaf = Blob | Uint8Array> {
  pointer: string;
  value: Leaf;
}

/** Every number from here up is kept as `Digits`, which leaves these doubles free to stand for those while parsing. */
const firstStandIn = 2 ** 53;

export function numberFrom(text: string): number | Digits {
  const number = Number(text);
  return Math.abs(number) < firstStandIn && `${number}` === text ? number : new Digits(text);
}

/** The text must be JSON, with `null` at each attachment's place, as that of any payload from the mesh is. */
export function fromJson(text: string, attachments: readonly AttachedLeaf<unknown>[] = []): unknown {
  const { rest, kept } = setDigitsAside(text);
  const restore = (_key: string, value: unknown): unknown =>
    typeof value === "number" && value >= firstStandIn ? kept[(value - firstStandIn) / 2] : value;
  const root: Members = { "": JSON.parse(rest, kept.length > 0 ? restore : undefined) };
  for (const { pointer, value } of attachments) {
    let place = { holder: root, key: "" };
    let found: unknown = root;
    for (const step of pointer.split("/")) {
      place = { holder: found as Members, key: pointerKey(step) };
      const open = (Array.isArray(found) || isMap(found)) && Object.hasOwn(found, place.key);
      found = open ? place.holder[place.key] : undefined;
    }
    if (found !== null) throw new ReachError("INVALID_ARGUMENT", `an attachment at ${preview(pointer)} has no place`);
    place.holder[place.key] = value;
  }
  return root[""];
}

/** So that `JSON.parse` can do the rest: a parser in JavaScript takes many times its memory for long strings. */
function setDigitsAside(text: string): { rest: string; kept: Digits[] } {
  const token = /"|-?\d[\d.eE+-]*/g;
  const kept: Digits[] = [];
  let rest = "";
  let copied = 0;
  for (let match = token.exec(text); match; match = token.exec(text)) {
    if (match[0] === '"') {
      token.lastIndex = endOfString(text, match.index);
      continue;
    }
    const number = numberFrom(match[0]);
    if (typeof number === "number") continue;
    rest += `${text.slice(copied, match.index)}${firstStandIn + 2 * kept.length}`;
    copied = token.lastIndex;
    kept.push(number);
  }
  return { rest: rest + text.slice(copied), kept };
}

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text[end - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return end + 1;
  }
  return text.length;
}

/** A shorter list or map is written again about as quickly as it is looked up. */
const leastReusedLength = 256;

/**
 * A value can hold one large part many times over at little cost, so such a part is gone through once, and the writing
 * stops when it has passed `maxLength` characters. `what` names the value in that error.
 */
export function toJson(
  value: unknown,
  what = "the value",
  maxLength: number = defaultLimits.maxPayloadBytes,
): { text: string; attachments: AttachedLeaf[] } {
  const attachments: AttachedLeaf[] = [];
  const path: (string | number)[] = [];
  const written = new Map<unknown, { text: string; depth: number }>();
  let [length, keptLength] = [0, 0];
  function counted(text: string): string {
    length += text.length;
    if (length <= maxLength) return text;
    throw new ReachError("TOO_LARGE", `${what} is over the limit of ${maxLength} bytes as JSON; pass on less of it`);
  }
  function member(key: string | number, given: unknown, index: number): string {
    path.push(key);
    const name = counted(`${index > 0 ? "," : ""}${typeof key === "string" ? `${JSON.stringify(key)}:` : ""}`);
    const text = name + write(given);
    path.pop();
    return text;
  }
  function write(given: unknown): string {
    const kind = kindOf(given);
    if (kind === "file" || kind === "bytes") {
      const pointer = path.map((key) => `/${pointerStep(key)}`).join("");
      if (attachments.push({ pointer, value: given as Blob }) <= maxAttachments) return counted("null");
      throw new ReachError("TOO_LARGE", `${what} holds over ${maxAttachments} attachments; pass on fewer`);
    }
    if (kind !== "list" && kind !== "map") return counted(scalarJson(given));
    if (path.length >= maxJsonDepth) throw nestsTooDeep(what);
    const earlier = written.get(given);
    if (earlier && path.length <= earlier.depth) return counted(earlier.text);
    const attached = attachments.length;
    const members = Array.isArray(given)
      ? given.map((item, index) => member(index, item, index))
      : keysOf(given as Members).map((key, index) => member(key, (given as Members)[key], index));
    const [open, close] = counted(kind === "list" ? "[]" : "{}");
    const text = `${open}${members.join("")}${close}`;
    if (text.length >= leastReusedLength && attachments.length === attached && keptLength + text.length <= maxLength) {
      keptLength += text.length;
      written.set(given, { text, depth: path.length });
    }
    return text;
  }
  return { text: write(value), attachments };
}

function scalarJson(value: unknown): string {
  if (value instanceof Digits) return value.text;
  return typeof value === "bigint" ? `${value}` : JSON.stringify(value ?? null);
}

const previewLength = 100;

/** The start of a value, for a message. */
export function preview(value: unknown): string {
  let text = "";
  function write(given: unknown): void {
    const kind = kindOf(given);
    if (kind === "list" || kind === "map") writeMembers(given as Members, kind === "list");
    else if (typeof given === "string") text += JSON.stringify(given.slice(0, previewLength));
    else if (kind === "duration") text += `${given}`;
    else if (kind === "file" || kind === "bytes") text += "<an attachment>";
    else text += kind === "optional" ? "<an optional>" : scalarJson(given).slice(0, previewLength + 1);
  }
  function writeMembers(holder: Members, list: boolean): void {
    text += list ? "[" : "{";
    let comma = "";
    for (const key of Array.isArray(holder) ? holder.keys() : keysOf(holder)) {
      if (text.length > previewLength) return;
      text += list ? comma : `${comma}${JSON.stringify(`${key}`.slice(0, previewLength))}:`;
      comma = ",";
      write(holder[key]);
    }
    text += list ? "]" : "}";
  }
  write(value);
  return text.length > previewLength ? `${text.slice(0, previewLength - 3).replace(/[\ud800-\udbff]$/, "")}...` : text;
}

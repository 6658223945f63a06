import { Digits, fromJson, isMap, toJson } from "@agent-reach/config/expressions";
import { unpackPayload } from "@agent-reach/protocol";
import type { Mark } from "./marks.ts";
import { redacted, Secrets, scrub } from "./secrets.ts";

/** What a line shows of a call. Payloads are packed, as services keep them, and come out as JSON text. */
export interface Shown {
  input?: string | undefined;
  output?: string | undefined;
  message?: string | undefined;
}

/** Stands for values that cannot be looked for. With it, only the names of fields are shown. */
export const unknownSecrets = new Secrets(undefined);

/** The marks hold for the output too, since a reply often echoes its request. Every digit of the rest is kept. */
export function redact(call: Shown, marks: readonly Mark[] | undefined, others: readonly Secrets[]): Shown {
  const { input, output, message } = call;
  const secrets = marks ? [secretsOf(call, marks), ...others] : others;
  return {
    // Its own marked values are found by their place, however long they are.
    input: input && redactPayload(input, marks, secrets, others.every(isKnown)),
    output: output && redactPayload(output, marks, secrets, secrets.every(isKnown)),
    message: message && (secrets.every(isKnown) ? scrub(message, secrets) : redacted),
  };
}

const isKnown = ({ known }: Secrets): boolean => known;

export function secretsOf({ input, output }: Shown, marks: readonly Mark[]): Secrets {
  const values: string[] = [];
  const collect = (leaf: unknown): unknown => values.push(textOf(leaf));
  for (const packed of [input, output]) {
    if (!packed) continue;
    const { body } = unpackPayload(packed);
    if (body.case !== "json") return unknownSecrets;
    replaceMarked(fromJson(body.value), marks, (marked) => mapLeaves(marked, collect));
  }
  return new Secrets(values);
}

function redactPayload(
  packed: string,
  marks: readonly Mark[] | undefined,
  secrets: readonly Secrets[],
  showsValues: boolean,
): string {
  const { body } = unpackPayload(packed);
  if (body.case === "blob") return JSON.stringify(`[${body.value.blob?.size} bytes of JSON, stored as a blob]`);
  const json = body.value ?? "null";
  if (secrets.length === 0) return scrub(json);
  const show = (leaf: unknown): unknown => {
    if (!showsValues) return redacted;
    const text = textOf(leaf);
    const shown = text === redacted ? text : scrub(text, secrets);
    return shown === text ? leaf : shown;
  };
  const value = replaceMarked(fromJson(json), marks ?? [], () => redacted);
  return toJson(mapLeaves(value, show, (key) => scrub(key, secrets))).text;
}

const textOf = (leaf: unknown): string => (leaf instanceof Digits ? leaf.text : String(leaf));

/** Its strings and numbers. */
function mapLeaves(value: unknown, map: (leaf: unknown) => unknown, rename = (key: string): string => key): unknown {
  if (value === null || typeof value === "boolean") return value;
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, map, rename));
  if (!isMap(value)) return map(value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [rename(key), mapLeaves(item, map, rename)]));
}

/** A mark and how much of it has been followed. */
type Trail = [mark: Mark, followed: number];

function replaceMarked(root: unknown, marks: readonly Mark[], replace: (marked: unknown) => unknown): unknown {
  function visit(value: unknown, trails: Trail[]): unknown {
    if (trails.length === 0) return value;
    if (trails.some(([mark, at]) => at === mark.length)) return replace(value);
    if (Array.isArray(value)) return value.map((item, index) => visit(item, follow(trails, `${index}`, true)));
    if (!isMap(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, visit(item, follow(trails, key))]));
  }
  return visit(
    root,
    marks.flatMap((mark) => trailsFrom(mark, 0)),
  );
}

/** A list needs no step of its own in a mark: `cards.number` holds for each of the cards. */
function follow(trails: Trail[], key: string, inList = false): Trail[] {
  const next = new Map<Mark, Set<number>>();
  for (const [mark, at] of trails) {
    const reached = next.get(mark) ?? new Set();
    if (inList || mark[at] === "**") for (const [, place] of trailsFrom(mark, at)) reached.add(place);
    if (mark[at] === key || mark[at] === "*") for (const [, place] of trailsFrom(mark, at + 1)) reached.add(place);
    next.set(mark, reached);
  }
  return [...next].flatMap(([mark, places]) => [...places].map((at): Trail => [mark, at]));
}

function trailsFrom(mark: Mark, at: number): Trail[] {
  return mark[at] === "**" ? [[mark, at], ...trailsFrom(mark, at + 1)] : [[mark, at]];
}

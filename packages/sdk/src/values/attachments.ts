// Files and other bytes within a value. They travel beside its JSON, which has `null` in their places.
import { types } from "node:util";
import {
  type Malformed,
  maxJsonDepth,
  nestsTooDeep,
  pointerKey,
  pointerStep,
  quote,
  ReachError,
} from "@agent-reach/protocol";

export type Bytes = Blob | Uint8Array;

export interface Attached<Value = Bytes> {
  /** A JSON Pointer; empty for the whole value. */
  pointer: string;
  value: Value;
}

type Members = Record<string, unknown>;

function isBytes(value: object): value is Bytes {
  return types.isUint8Array(value) || value instanceof Blob;
}

export function pointerTo(parent: string, key: string | number): string {
  return `${parent}/${pointerStep(key)}`;
}

/** False if it certainly has none. Every value that is sent passes through here, so it builds nothing. */
export function mayHoldBytes(value: unknown, depth = 0): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (depth === maxJsonDepth) return true;
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length; at++) if (mayHoldBytes(value[at], depth + 1)) return true;
    return false;
  }
  if (value.constructor !== Object) {
    if (value instanceof Date) return false;
    if ("toJSON" in value || value instanceof Blob || ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value))
      return true;
  }
  for (const key in value) if (key === "toJSON" || mayHoldBytes((value as Members)[key], depth + 1)) return true;
  return false;
}

/** Gives the value with `null` for each of its bytes, and those. Only what leads to them is copied. */
export function detach(what: string, whole: unknown, malformed: Malformed): { rest: unknown; found: Attached[] } {
  const found: Attached[] = [];
  const path: (string | number)[] = [];
  const ancestors: object[] = [];
  function visit(given: unknown, key: string | number): unknown {
    if (!mayHoldBytes(given, ancestors.length)) return given;
    const { toJSON } = given as { toJSON?: unknown };
    const value: unknown =
      typeof toJSON === "function" && !isBytes(given as object) ? toJSON.call(given, `${key}`) : given;
    if (typeof value !== "object" || value === null) return given;
    if (isBytes(value)) {
      found.push({ pointer: path.reduce<string>(pointerTo, ""), value });
      return null;
    }
    if (types.isAnyArrayBuffer(value)) {
      throw new ReachError(malformed, `${what} holds an ArrayBuffer; send its bytes as new Uint8Array(buffer)`);
    }
    if (ArrayBuffer.isView(value)) return given;
    if (ancestors.includes(value)) throw new TypeError(`it has a circular structure, at ${quote(path.join("."))}`);
    if (ancestors.push(value) > maxJsonDepth) throw nestsTooDeep(what);
    let copy: object | undefined;
    for (const name of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      const before = found.length;
      path.push(name);
      const rest = visit((value as Members)[name], name);
      path.pop();
      if (found.length === before) continue;
      copy ??= Array.isArray(value) ? [...value] : { ...value };
      (copy as Members)[name] = rest;
    }
    ancestors.pop();
    return copy ?? given;
  }
  return { rest: visit(whole, ""), found };
}

/** Puts each in its place within freshly parsed JSON, which it alters. */
export function attach(
  what: string,
  parsed: unknown,
  all: readonly Attached<unknown>[],
  malformed: Malformed,
): unknown {
  const root: Members = { "": parsed };
  // All the places are found first, so that no pointer can lead into another attachment.
  const places = all.map(({ pointer }) => {
    let place = { holder: root, key: "" };
    let value: unknown = root;
    for (const step of pointer.split("/")) {
      place = { holder: value as Members, key: pointerKey(step) };
      value =
        typeof value === "object" && value && Object.hasOwn(value, place.key) ? place.holder[place.key] : undefined;
    }
    if (value === null) return place;
    throw new ReachError(malformed, `${what} has an attachment at ${quote(pointer)}, where its JSON must have null`);
  });
  for (const [at, { holder, key }] of places.entries()) holder[key] = all[at]?.value;
  return root[""];
}

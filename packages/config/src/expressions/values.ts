// A value is plain JSON data, with `Digits` for some numbers. Any other object is a leaf that is only handed on.
import { Optional } from "@marcbachmann/cel-js";

/** The variables of an expression, as own properties. Only what the expression names is read, and nothing is changed. */
export type Scope = Readonly<Record<string, unknown>>;

export type Members = Record<string, unknown>;

/** A number that a double would write back differently, such as `1.0` or 2^53+1. */
export class Digits {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type Kind =
  "null" | "bool" | "number" | "string" | "list" | "map" | "bytes" | "timestamp" | "duration" | "optional" | "file";

export function kindOf(value: unknown): Kind {
  if (value === null || value === undefined) return "null";
  if (typeof value === "string") return "string";
  if (typeof value === "boolean") return "bool";
  if (typeof value === "number" || typeof value === "bigint" || value instanceof Digits) return "number";
  if (Array.isArray(value)) return "list";
  if (isMap(value)) return "map";
  if (value instanceof Uint8Array) return "bytes";
  if (value instanceof Date) return "timestamp";
  if (value instanceof Optional) return "optional";
  // The library does not export this class.
  return Object.prototype.toString.call(value) === "[object google.protobuf.Duration]" ? "duration" : "file";
}

export function isMap(value: unknown): value is Members {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** Undefined if there is none. What an object inherits is no member. */
export function memberOf(holder: unknown, key: unknown): unknown {
  if (Array.isArray(holder)) return typeof key === "number" ? holder[key] : undefined;
  const named = typeof key === "string" || typeof key === "number" || typeof key === "bigint";
  return named && isMap(holder) && Object.hasOwn(holder, `${key}`) ? holder[`${key}`] : undefined;
}

export const keysOf = (map: Members): string[] => Object.keys(map).filter((key) => map[key] !== undefined);

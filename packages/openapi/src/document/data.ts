// Nothing in a document is trusted to have the type that the specification gives it.

import { Digits, isMap } from "@agent-reach/config";
import { shortened } from "@agent-reach/protocol";

export type Members = Record<string, unknown>;

export const membersOf = (value: unknown): Members => (isMap(value) ? value : {});

export const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** YAML takes `name: 404` and `version: 1.0` for numbers, where their authors meant text. */
export function textOf(value: unknown): string | undefined {
  if (value instanceof Digits) return value.text;
  return ["string", "number", "boolean"].includes(typeof value) ? String(value) : undefined;
}

/** Older YAML has `yes` for true, and some generators put it in quotes. */
export const isTrue = (value: unknown): boolean => /^(true|yes)$/i.test(textOf(value) ?? "");

export const textsOf = (value: unknown): string[] => itemsOf(value).flatMap((item) => textOf(item) ?? []);

/** Without what is undefined. */
export const present = (members: Members): Members =>
  Object.fromEntries(Object.entries(members).filter(([, value]) => value !== undefined));

/** For people to read: trimmed, with plain line ends, and cut to `maxBytes`. */
export function proseOf(value: unknown, maxBytes: number): string | undefined {
  const text = textOf(value)
    ?.slice(0, 2 * maxBytes)
    .replace(/\r\n?/g, "\n")
    .trim();
  return text ? shortened(text, maxBytes) : undefined;
}

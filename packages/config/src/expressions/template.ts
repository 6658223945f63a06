import type { Expression, Template } from "../workflows.ts";
import { remembered } from "./cache.ts";
import { Miswritten } from "./compile.ts";
import { Meter } from "./cost.ts";
import { evaluateAs } from "./evaluate.ts";
import { fromJson, toJson } from "./json.ts";
import { textOf } from "./text.ts";
import { isMap, type Scope } from "./values.ts";

export const opening = "${{";

export const marked = (expression: Expression): string => `${opening} ${expression} }}`;

export const isTemplated = (value: unknown): boolean => typeof value === "string" && value.includes(opening);

export interface Embedded {
  expression: Expression;
  /** Of the expression's first character in the text. */
  offset: number;
}

/** A string's plain text and its expressions, in order. Throws `Miswritten` if one is not closed. */
export function partsOf(text: string): (string | Embedded)[] {
  const parts: (string | Embedded)[] = [];
  let from = 0;
  for (let start = text.indexOf(opening); start >= 0; start = text.indexOf(opening, from)) {
    const end = closingOf(text, start);
    const inner = text.slice(start + opening.length, end);
    parts.push(text.slice(from, start), { expression: inner.trim(), offset: end - inner.trimStart().length });
    from = end + 2;
  }
  return [...parts, text.slice(from)].filter((part) => part !== "");
}

/** The first `}}` that is outside the expression's own strings and maps. */
function closingOf(text: string, start: number): number {
  let depth = 0;
  let quote = "";
  for (let at = start + opening.length; at < text.length; at++) {
    const character = text[at] as string;
    if (quote) {
      if (character === "\\") at++;
      else if (text.startsWith(quote, at)) [at, quote] = [at + quote.length - 1, ""];
    } else if (character === '"' || character === "'") {
      quote = text.startsWith(character.repeat(3), at) ? character.repeat(3) : character;
      at += quote.length - 1;
    } else if (character === "{") depth++;
    else if (character === "}" && depth > 0) depth--;
    else if (text.startsWith("}}", at)) return at;
  }
  const advice = quote ? `a string in it lacks its closing ${quote}` : 'end it with "}}"';
  throw new Miswritten(`"${opening}" is not closed; ${advice}`, start);
}

/** The expression that is all there is to a string, but for white space such as a YAML block's last line end. */
export function soleExpression(parts: readonly (string | Embedded)[]): Embedded | undefined {
  const [first, second] = parts.filter((part) => typeof part !== "string" || part.trim() !== "");
  return typeof first === "object" && !second ? first : undefined;
}

export interface RenderOptions {
  /** Whether a string with an optional that has no value, as `input.?note` may be, is undefined and not null. */
  keepsAbsent?: boolean;
  /** Applied to each value that is put into other text. */
  escaped?: ((text: string) => string) | undefined;
}

type Build = (scope: Scope, meter: Meter, options: RenderOptions) => unknown;

/** Undefined for a value with no expression in it, which every result then shares. */
function builderOf(value: unknown): Build | undefined {
  if (typeof value === "string") return value.includes(opening) ? textBuilderOf(value) : undefined;
  if (!Array.isArray(value) && !isMap(value)) return undefined;
  const members = Object.entries(value).map(([key, fixed]) => ({ key, fixed, build: builderOf(fixed) }));
  if (!members.some(({ build }) => build)) return undefined;
  if (Array.isArray(value)) {
    return (...given) => members.map(({ fixed, build }) => (build ? build(...given) : fixed));
  }
  // Unlike an assignment, this takes `__proto__` for a key like any other.
  return (...given) =>
    Object.fromEntries(members.map(({ key, fixed, build }) => [key, build ? build(...given) : fixed]));
}

function textBuilderOf(text: string): Build {
  const parts = partsOf(text);
  const sole = soleExpression(parts);
  if (sole)
    return (scope, meter, { keepsAbsent }) => evaluateAs(sole.expression, scope, meter, (value) => value, keepsAbsent);
  return (scope, meter, { keepsAbsent, escaped = (given) => given }) => {
    const finish = (value: unknown): string | undefined =>
      value === undefined ? value : escaped(textOf(value, meter));
    const texts = parts.map((part) =>
      typeof part === "string" ? part : evaluateAs(part.expression, scope, meter, finish, keepsAbsent),
    );
    return texts.includes(undefined) ? undefined : texts.join("");
  };
}

const compiled = remembered((template): Build => {
  const value = fromJson(template);
  return builderOf(value) ?? (() => value);
});

/**
 * Fails as `evaluate` does. The result shares parts with the scope and with other results, so it must not be changed,
 * and only `toJson` can write it.
 */
export function render(template: Template, scope: Scope, options: RenderOptions = {}): unknown {
  return compiled(template)(scope, new Meter(), options);
}

/** For a question or a message: a result that is not a string is given as its JSON. */
export function renderText(template: Template, scope: Scope): string {
  const value = render(template, scope);
  return typeof value === "string" ? value : toJson(value, "the text").text;
}

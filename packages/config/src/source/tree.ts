import { maxJsonDepth, quote } from "@agent-reach/protocol";
import { isAlias, isMap, isScalar, type ParsedNode, type Scalar as ScalarNode, type YAMLMap } from "yaml";
import { opening } from "../expressions/template.ts";
import { type Allowance, maxAliasedCharacters } from "./allowance.ts";
import type { Position, Report } from "./problems.ts";

/** A value in a file, with its aliases and merges resolved. */
export type Value = Scalar | List | Mapping;

interface Placed {
  at: Position;
  /** About its length when written out in full. */
  size: number;
  depth: number;
}

export interface Scalar extends Placed {
  type: "string" | "number" | "boolean" | "null";
  /** A string's content. For the others, the characters in the file, so that no digit is lost. */
  text: string;
}

export interface List extends Placed {
  type: "list";
  items: Value[];
}

export interface Mapping extends Placed {
  type: "mapping";
  entries: Map<string, Entry>;
}

export interface Entry {
  /** Of its key. */
  at: Position;
  value: Value;
  /** Whether it is a key alone after an unquoted value, as `world` is in `{ text: Hello, world }`. */
  afterComma?: boolean;
}

/** A payload of the greatest depth, within the fields that hold it. */
const maxDepth = maxJsonDepth + 8;

/** Builds one document's tree. An alias shares its anchor's value, so the work is linear in the text. */
export class TreeBuilder {
  readonly #locate: (offset: number) => Position;
  readonly #allowance: Allowance;
  readonly #report: Report;
  readonly #anchors = new Map<string, Value>();
  #whole = true;

  constructor(locate: (offset: number) => Position, allowance: Allowance, report: Report) {
    this.#locate = locate;
    this.#allowance = allowance;
    this.#report = report;
  }

  /** Undefined if a part of it is in doubt, since checking the rest would report mistakes that are not there. */
  build(root: ParsedNode): Value | undefined {
    const value = this.#valueOf(root, this.#locate(0), 0);
    return this.#whole ? value : undefined;
  }

  #valueOf(node: ParsedNode | null, near: Position, level: number, bracketed = false): Value {
    if (!node) return blank(near);
    const at = this.#locate(node.range[0]);
    if (isAlias(node)) return this.#aliased(node.source, at, level);
    if (level > maxDepth) return this.#giveUp(at, tooDeep);
    let value: Value;
    if (isScalar(node)) {
      // YAML takes a comment in JSON for part of a key or a value.
      if (bracketed && node.type === "PLAIN" && /(^|\s)\/[/*]/.test(node.source)) return this.#giveUp(at, notAComment);
      // YAML would drop the mark, and so turn `if: ! done` into its opposite.
      if (node.tag === "!") return this.#giveUp(at, noTags);
      // As in `Refund order #${{ input.id }}`, which would silently lose its end.
      if (node.type === "PLAIN" && node.comment?.startsWith(opening)) return this.#giveUp(at, cutByComment);
      value = { type: typeOf(node), text: node.source, at, size: node.source.length + 1, depth: 0 };
    } else if (isMap(node)) {
      value = this.#mappingOf(node, at, level);
    } else {
      const items = node.items.map((item) => this.#valueOf(item, at, level + 1, node.flow));
      value = { type: "list", items, at, ...measure(items) };
    }
    if (node.anchor) this.#anchors.set(node.anchor, value);
    return value;
  }

  #aliased(name: string, at: Position, level: number): Value {
    const value = this.#anchors.get(name);
    if (!value) {
      const advice = 'define it above, in the same document, or put text that begins with "*" in quotes';
      return this.#giveUp(
        at,
        `${quote(`*${name}`)} is an alias, and there is no anchor ${quote(`&${name}`)}; ${advice}`,
      );
    }
    if (level + value.depth > maxDepth) return this.#giveUp(at, tooDeep);
    this.#allowance.aliasedCharacters -= value.size;
    if (this.#allowance.aliasedCharacters >= 0) return { ...value, at };
    return this.#giveUp(at, `aliases stand for more than ${maxAliasedCharacters} characters in all; use fewer`);
  }

  #mappingOf(node: YAMLMap.Parsed, at: Position, level: number): Mapping {
    const entries: Mapping["entries"] = new Map();
    const merged: Value[] = [];
    let afterPlain = false;
    for (const pair of node.items) {
      const afterComma: boolean = afterPlain && !pair.value && !`${pair.key}`.includes(":");
      afterPlain = afterComma || (node.flow === true && isScalar(pair.value) && pair.value.type === "PLAIN");
      const key = this.#valueOf(pair.key, at, level + 1, node.flow);
      const value = this.#valueOf(pair.value, key.at, level + 1, node.flow);
      if (key.type === "list" || key.type === "mapping") {
        this.#giveUp(key.at, `a key is a ${key.type}; use text, and put a value with "{{" in quotes`);
      } else if (key.text === "<<" && isScalar(pair.key) && pair.key.type === "PLAIN") {
        merged.push(value);
      } else if (entries.has(key.text)) {
        const advice = key.text === "kind" ? 'put a line of "---" between two documents' : "keep one";
        this.#giveUp(key.at, `${quote(key.text)} is also on line ${entries.get(key.text)?.at.line}; ${advice}`);
      } else {
        entries.set(key.text, { at: key.at, value, afterComma });
      }
    }
    for (const source of merged.flatMap((value) => (value.type === "list" ? value.items : [value]))) {
      if (source.type !== "mapping") this.#giveUp(source.at, '"<<" merges mappings, and this is not one');
      else for (const [key, entry] of source.entries) if (!entries.has(key)) entries.set(key, entry);
    }
    const { size, depth } = measure([...entries.values()].map(({ value }) => value));
    return {
      type: "mapping",
      entries,
      at,
      depth,
      size: [...entries.keys()].reduce((sum, key) => sum + key.length, size),
    };
  }

  /** Only a document's first such problem is reported: the rest tend to follow from it. */
  #giveUp(at: Position, message: string): Value {
    if (this.#whole) this.#report(at, message);
    this.#whole = false;
    return blank(at);
  }
}

export const notAComment = 'JSON has no comments, and those of YAML begin with "#"; remove it, or put text in quotes';
export const noTags = 'YAML tags are not supported; put text that begins with "!" in quotes';
const cutByComment = 'YAML takes the rest of this line, from "#", for a comment; put the whole value in quotes';
export const cutByComma = (key: string): string =>
  `within { }, a comma ends a value, so ${quote(key)} is taken for a key; put text that holds a comma in quotes, or give the key a value`;
export const tooDeep = `this nests deeper than the limit of ${maxJsonDepth} levels; flatten it`;

const blank = (at: Position): Scalar => ({ type: "null", text: "", at, size: 1, depth: 0 });

function typeOf({ value, type, source }: ScalarNode.Parsed): Scalar["type"] {
  // Python writes these into JSON as numbers, and YAML would take them for text.
  if (type === "PLAIN" && /^(NaN|-?Infinity)$/.test(source)) return "number";
  return value === null ? "null" : (typeof value as Scalar["type"]);
}

function measure(members: readonly Value[]): Pick<Placed, "size" | "depth"> {
  return {
    size: members.reduce((sum, { size }) => sum + size, 1),
    depth: members.reduce((deepest, { depth }) => Math.max(deepest, depth), 0) + 1,
  };
}

/** A value as it stands in a message. */
export function shown(value: Value): string {
  if (value.type === "list" || value.type === "mapping") return `a ${value.type}`;
  if (value.type === "string" || value.text.length > 80) return quote(value.text);
  return value.text || "empty";
}

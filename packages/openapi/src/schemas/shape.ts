// What a schema says of a value's outline, which decides how the value is written in a request.
import { itemsOf, type Members, membersOf, textOf } from "../document/data.ts";
import { resolved } from "../document/references.ts";

export interface Shape {
  mayBeList: boolean;
  mayBeMapping: boolean;
  isBinary: boolean;
  properties: Map<string, unknown>;
  items: unknown;
}

const maxAlternatives = 200;

export const isListOfMappings = (root: Members, { items }: Shape): boolean => shapeOf(root, items).mayBeMapping;

export function shapeOf(root: Members, schema: unknown): Shape {
  const queue = new Set([schema]);
  const all: Members[] = [];
  for (const each of queue) {
    const own = resolved(root, each);
    if (all.push(own) === maxAlternatives) break;
    for (const inner of [own.allOf, own.anyOf, own.oneOf].flatMap(itemsOf)) queue.add(inner);
  }
  const has = (type: string, sign: string): boolean =>
    all.some((own) => (own.type === undefined ? sign in own : [own.type].flat().map(textOf).includes(type)));
  return {
    mayBeList: has("array", "items"),
    mayBeMapping: has("object", "properties"),
    isBinary: all.some((own) => own.format === "binary"),
    properties: new Map(all.flatMap((own) => Object.entries(membersOf(own.properties)))),
    items: all.find((own) => "items" in own)?.items,
  };
}

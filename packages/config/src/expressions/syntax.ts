// The shapes in a parsed expression that more than one walk needs to know.
import type { ASTNode } from "@marcbachmann/cel-js";

export type Access = ASTNode & { op: "." | ".?" | "[]" | "[?]" };

export const isAccess = (node: ASTNode): node is Access =>
  node.op === "." || node.op === ".?" || node.op === "[]" || node.op === "[?]";

/** Undefined if its name is computed. */
export function fieldOf({ args: [, key] }: Access): string | undefined {
  if (typeof key === "string") return key;
  return key.op === "value" && typeof key.args === "string" ? key.args : undefined;
}

export interface Comprehension {
  type: "all" | "exists" | "exists_one" | "filter" | "map";
  range: ASTNode;
  variable: string;
  test: ASTNode | undefined;
  result: ASTNode | undefined;
}

/** A call that decides for itself which of its arguments are evaluated, and over what. */
export type Macro =
  | Comprehension
  | { type: "has"; path: ASTNode }
  | { type: "orValue"; optional: ASTNode; otherwise: ASTNode }
  | { type: "bind"; variable: string; value: ASTNode; body: ASTNode };

/** How each is written, for messages. */
export const macroForms: ReadonlyMap<string, string> = new Map([
  ["has", "has(input.field)"],
  ["orValue", "input.?field.orValue(otherwise)"],
  ["bind", "cel.bind(name, value, result)"],
  ["map", "list.map(x, result)"],
  ...["all", "exists", "exists_one", "filter"].map((name) => [name, `list.${name}(x, condition)`] as const),
]);

export function macroOf(node: ASTNode & { op: "call" | "rcall" }): Macro | undefined {
  if (!macroForms.has(node.args[0])) return undefined;
  if (node.op === "call") {
    const [name, [path, extra]] = node.args;
    return name === "has" && path && isAccess(path) && !extra ? { type: "has", path } : undefined;
  }
  const [type, receiver, [first, second, third, extra]] = node.args;
  if (type === "orValue") return first && !second ? { type, optional: receiver, otherwise: first } : undefined;
  if (first?.op !== "id" || !second || extra || type === "has") return undefined;
  const variable = first.args;
  if (type === "bind")
    return third && receiver.args === "cel" ? { type, variable, value: second, body: third } : undefined;
  if (type === "map") return { type, range: receiver, variable, test: third && second, result: third ?? second };
  if (third) return undefined;
  return { type: type as Comprehension["type"], range: receiver, variable, test: second, result: undefined };
}

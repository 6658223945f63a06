// All that can be known of an expression without a scope: whether it is sound, and what it reads.
import { type ASTNode, ParseError } from "@marcbachmann/cel-js";
import { nearest } from "../source/problems.ts";
import { remembered } from "./cache.ts";
import { Fault } from "./fault.ts";
import { functions, typeNames } from "./functions.ts";
import { treeOf } from "./library.ts";
import { withNamesInBrackets } from "./names.ts";
import { patternOf } from "./patterns.ts";
import { fieldOf, isAccess, type Macro, macroForms, macroOf } from "./syntax.ts";

const maxExpressionLength = 4096;

/** A mistake in how an expression or a template is written. */
export class Miswritten extends Error {
  /** Where it is in the text. */
  readonly offset: number;

  constructor(message: string, offset: number) {
    super(message);
    this.offset = offset;
  }
}

/** A variable of the scope, and the fields below it as far as they are written out: `steps`, `a`, `output`. */
export interface Read {
  path: string[];
  /** For `size` in `input.page-size`, which CEL takes for a subtraction: `page-`. */
  joinedTo: string | undefined;
  /** The literals, other than null, that `==`, `!=` or `in` holds it against. */
  comparedTo?: readonly unknown[];
  /** Whether an operator takes it for true or false. */
  isCondition?: boolean;
}

export interface Compiled {
  tree: ASTNode;
  reads: readonly Read[];
  /** The one of them that is the whole expression. */
  sole: Read | undefined;
}

/** Throws `Miswritten`. */
export const compile: (source: string) => Compiled = remembered((source) => {
  const tree = parse(source);
  const reads: Read[] = [];
  // Elsewhere, `list` or `string` is a mistake for a variable.
  const sole = collect(tree, /\btype\s*\(/.test(source) ? typeNames : [], reads);
  return { tree, reads, sole };
});

function parse(source: string): ASTNode {
  if (source.trim() === "") throw new Miswritten("it is empty", 0);
  if (source.length > maxExpressionLength) {
    throw new Miswritten(`it has ${source.length} characters, and the limit is ${maxExpressionLength}; split it up`, 0);
  }
  const text = withNamesInBrackets(source);
  try {
    return treeOf(text);
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    const offset = Math.min(error.range?.start ?? 0, text.length);
    throw new Miswritten(explain(error, text.slice(offset)), offset);
  }
}

/** By what the text begins with at the place where the parser stopped. */
const habits: [RegExp, advice: string][] = [
  [/^[“”„‘’]/, "use straight quotes"],
  [/^[^\S \t\n\r]|^\p{Cf}/u, "it holds an invisible character; type it again, with plain spaces"],
  [/^=>/, "there are no arrow functions; name the item first, as in list.map(x, x.a)"],
  [/^=/, 'compare with "==" or "!="'],
  [/^(and\b|&)/i, 'write "&&" for "and"'],
  [/^(or\b|\|)/i, 'write "||" for "or"; for a default, write input.?field.orValue(...)'],
  [/^\?/, "for a default, write input.?field.orValue(...)"],
  [/^\$\{/, 'it is an expression already, so leave out the inner "${{ }}"'],
  [/^[^\p{ASCII}]/u, 'text goes in quotes, and a name with such characters in brackets, as in input["€"]'],
];

function explain({ code, summary }: ParseError, rest: string): string {
  if (code === "limit_exceeded") return "it has over 1000 parts, or nests over 64 deep; split it up";
  if (rest.trim() === "") return "it ends too soon; look for an open bracket, or an operator with nothing after it";
  const advice = habits.find(([start]) => start.test(rest))?.[1];
  const place = `at ${JSON.stringify(rest.slice(0, 20))}`;
  if (advice) return `${place}, ${advice}`;
  return /^(un)?expected_/.test(code) ? `it cannot be read ${place}` : `${place}: ${summary.toLowerCase()}`;
}

function collect(node: ASTNode, bound: readonly string[], reads: Read[]): Read | undefined {
  const visit = (...nodes: ASTNode[]): undefined => {
    for (const each of nodes) collect(each, bound, reads);
  };
  const test = (...nodes: ASTNode[]): undefined => {
    for (const each of nodes) {
      const read = collect(each, bound, reads);
      if (read) read.isCondition = true;
    }
  };
  const compare = (side: ASTNode, others: readonly ASTNode[]): undefined => {
    const read = collect(side, bound, reads);
    if (read) read.comparedTo = others.flatMap((other) => (other.op === "value" ? (other.args ?? []) : []));
  };
  if (isAccess(node)) {
    const [holder, key] = node.args;
    const read = collect(holder, bound, reads);
    const name = fieldOf(node);
    if (name === undefined) return visit(key as ASTNode);
    read?.path.push(name);
    return read;
  }
  switch (node.op) {
    case "value":
      if (typeof node.args !== "object" || node.args === null) return undefined;
      throw new Miswritten(
        "bytes and unsigned numbers are not supported; write a string or a plain number",
        node.start,
      );
    case "id":
      if (bound.includes(node.args)) return undefined;
      reads.push({ path: [node.args], joinedTo: hyphenatedBefore(node) });
      return reads.at(-1);
    case "!_":
      return test(node.args);
    case "&&":
    case "||":
      return test(...node.args);
    case "?:":
      test(node.args[0]);
      return visit(node.args[1], node.args[2]);
    case "==":
    case "!=":
      compare(node.args[0], [node.args[1]]);
      return compare(node.args[1], [node.args[0]]);
    case "in":
      compare(node.args[0], node.args[1].op === "list" ? node.args[1].args : []);
      return visit(node.args[1]);
    case "-_":
      return visit(node.args);
    case "map":
      return visit(...node.args.flat());
    case "call":
    case "rcall": {
      const macro = macroOf(node);
      return macro ? collectInMacro(macro, bound, reads) : visit(...operandsOf(node));
    }
    default:
      return visit(...(node.args as ASTNode[]));
  }
}

function hyphenatedBefore({ input, start }: ASTNode): string | undefined {
  if (input[start - 1] !== "-") return undefined;
  return /\.([\w-]*\w-)$/.exec(input.slice(Math.max(0, start - 256), start))?.[1];
}

function collectInMacro(macro: Macro, bound: readonly string[], reads: Read[]): undefined {
  const visit = (names: readonly string[], ...nodes: (ASTNode | undefined)[]): undefined => {
    for (const node of nodes) if (node) collect(node, names, reads);
  };
  if (macro.type === "has") return visit(bound, macro.path);
  if (macro.type === "orValue") return visit(bound, macro.optional, macro.otherwise);
  visit(bound, macro.type === "bind" ? macro.value : macro.range);
  return visit([...bound, macro.variable], ...(macro.type === "bind" ? [macro.body] : [macro.test, macro.result]));
}

/** What other languages call things. */
const foreignNames = new Map([
  ...["len", "length", "count"].map((name) => [name, "size"] as const),
  ...["toLowerCase", "lower"].map((name) => [name, "lowerAscii"] as const),
  ...["toUpperCase", "upper"].map((name) => [name, "upperAscii"] as const),
  ...["toJSON", "toJson", "toString", "str"].map((name) => [name, "string"] as const),
  ...["some", "any"].map((name) => [name, "exists"] as const),
  ["every", "all"],
  ["includes", "contains"],
]);

/** Of a call to a function that is there in this form. */
function operandsOf(node: ASTNode & { op: "call" | "rcall" }): ASTNode[] {
  const [name] = node.args;
  const operands = node.op === "call" ? node.args[1] : [node.args[1], ...node.args[2]];
  const overloads = functions.get(name) ?? [];
  if (!overloads.some(({ method, takes }) => method === (node.op === "rcall") && takes.length === operands.length)) {
    const forms = macroForms.get(name) ?? overloads.map(({ signature }) => signature).join(" or ");
    if (forms) throw new Miswritten(`${name}() is written as ${forms}`, node.start);
    if (name === "now") throw new Miswritten("expressions have no clock; hand the time in as input", node.start);
    const near = foreignNames.get(name) ?? nearest(name, [...functions.keys(), ...macroForms.keys()]);
    throw new Miswritten(`there is no function ${name}()${near ? `; did you mean ${near}()?` : ""}`, node.start);
  }
  const pattern = name === "matches" ? operands[1] : undefined;
  try {
    if (pattern?.op === "value" && typeof pattern.args === "string") patternOf(pattern.args);
  } catch (error) {
    throw error instanceof Fault ? new Miswritten(error.problem, pattern?.start ?? 0) : error;
  }
  return operands;
}

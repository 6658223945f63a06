// The CEL library parses expressions, and supplies the standard functions on text and time. It does not walk the tree:
// it has no cost limit, cannot keep a number's digits, and takes a key named "constructor" for a class.
import { type ASTNode, Environment, EvaluationError, type ParseResult } from "@marcbachmann/cel-js";
import { Fault } from "./fault.ts";
import { isWhole, narrowed, numericOf } from "./numbers.ts";
import { kindOf } from "./values.ts";

/** These also bound the depth of every walk over a tree. */
const limits = { maxAstNodes: 1000, maxDepth: 64 };

let environment: Environment | undefined;

function parsed(source: string): ParseResult {
  environment ??= new Environment({ unlistedVariablesAreDyn: true, enableOptionalTypes: true, limits });
  return environment.parse(source);
}

/** Throws the library's `ParseError`. */
export const treeOf = (source: string): ASTNode => parsed(source).ast;

const formulas = new Map<string, ParseResult>();

/** Evaluates one operation, such as `a.trim()`, on operands named `a`, `b` and `c`. */
export function standard(formula: string, operands: readonly unknown[]): unknown {
  const run = formulas.get(formula) ?? parsed(formula);
  formulas.set(formula, run);
  const [a, b, c] = operands.map((operand) => {
    if (kindOf(operand) !== "number") return operand;
    const number = numericOf(operand);
    return isWhole(number) ? BigInt(number) : number;
  });
  try {
    const result: unknown = run({ a, b, c });
    if (result instanceof Date && Number.isNaN(result.getTime())) throw new Fault("the time is out of range");
    return typeof result === "bigint" || typeof result === "number" ? narrowed(result) : result;
  } catch (error) {
    // An unknown time zone gives a RangeError.
    if (!(error instanceof EvaluationError || error instanceof RangeError)) throw error;
    throw new Fault((error instanceof EvaluationError ? error.summary : error.message).slice(0, 200));
  }
}

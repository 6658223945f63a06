// An expression over two variables that are known at different times, such as a task and an instance that may take it.
import type { ASTNode } from "@marcbachmann/cel-js";
import type { Expression } from "../workflows.ts";
import { remembered } from "./cache.ts";
import { compile } from "./compile.ts";
import { CostExceeded, Meter } from "./cost.ts";
import { Fault } from "./fault.ts";
import { Interpreter } from "./interpreter.ts";
import { toJson } from "./json.ts";
import { macroOf } from "./syntax.ts";
import type { Scope } from "./values.ts";

/** A value in a list of its own, or why there is none. */
export type Result = readonly [value: unknown] | string;

export interface Staged {
  /** The values of the greatest parts that read `task` and not `candidate`. With none, the expression ignores `task`. */
  early(task: () => unknown): Result[];
  /** The whole expression's, with those put in their places. */
  late(early: readonly Result[], candidate: unknown): Result;
}

/** Of one part's value, as JSON. */
const maxPartLength = 1024;

export const staged: (expression: Expression) => Staged = remembered((expression) => {
  const parts: ASTNode[] = [];
  const rest = withoutParts(compile(expression).tree, ["candidate"], parts) as ASTNode;
  return {
    early: (task) =>
      parts.map((part) =>
        bounded(
          part,
          resultOf(part, () => ({ task: task() })),
        ),
      ),
    late(early, candidate) {
      const scope = { candidate };
      for (const [index, result] of early.entries()) {
        Object.defineProperty(scope, nameOf(index), {
          get(): unknown {
            if (typeof result === "string") throw new Fault(result);
            return result[0];
          },
        });
      }
      return resultOf(rest, () => scope);
    },
  };
});

/** No expression can name it. */
const nameOf = (part: number): string => `#${part}`;

const isNode = (value: unknown): value is ASTNode => typeof value === "object" && value !== null && "op" in value;

/** `late` names the variables that have no value in the first stage. */
function withoutParts(given: unknown, late: readonly string[], parts: ASTNode[]): unknown {
  if (Array.isArray(given)) return given.map((each) => withoutParts(each, late, parts));
  if (!isNode(given) || given.op === "value") return given;
  const { op, input, start, end } = given;
  const names = namesIn(given);
  if (names.includes("task") && !names.some((name) => late.includes(name) || name === "")) {
    return { op: "id", args: nameOf(parts.push(given) - 1), input, start, end };
  }
  const macro = given.op === "rcall" ? macroOf(given) : undefined;
  const within = macro && "variable" in macro ? [...late, macro.variable] : late;
  return { op, args: withoutParts(given.args, within, parts), input, start, end };
}

/** A time would not survive JSON, so a call that makes one counts as a variable with no name, and stays behind. */
function namesIn(given: unknown): string[] {
  if (Array.isArray(given)) return given.flatMap(namesIn);
  if (!isNode(given) || given.op === "value") return [];
  if (given.op === "call" && ["timestamp", "duration"].includes(given.args[0])) return [""];
  return given.op === "id" ? [given.args] : namesIn(given.args);
}

/** A failure cites no operand, so that tasks which fail alike have equal results. */
function resultOf(tree: ASTNode, scopeOf: () => Scope): Result {
  try {
    return [new Interpreter(scopeOf(), new Meter()).resultOf(tree)];
  } catch (error) {
    if (error instanceof CostExceeded) return "it passed the cost limit";
    if (error instanceof Fault) return error.problem;
    if (error instanceof Error) return error.message;
    throw error;
  }
}

function bounded({ input, start, end }: ASTNode, result: Result): Result {
  try {
    toJson(result, "", maxPartLength);
    return result;
  } catch {
    return `${input.slice(start, end)} is over ${maxPartLength} characters; compare a smaller part of it`;
  }
}

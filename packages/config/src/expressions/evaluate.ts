import { ReachError } from "@agent-reach/protocol";
import type { Expression } from "../workflows.ts";
import { explainAbsentOutput } from "./absent-output.ts";
import { compile, Miswritten } from "./compile.ts";
import { CostExceeded, Meter, maxCost } from "./cost.ts";
import { Fault } from "./fault.ts";
import { Interpreter } from "./interpreter.ts";
import { preview } from "./json.ts";
import type { Scope } from "./values.ts";

/** Throws `INVALID_ARGUMENT` if it fails, naming the expression and the value, and `TOO_LARGE` past the cost limit. */
export function evaluate(expression: Expression, scope: Scope): unknown {
  return evaluateAs(expression, scope, new Meter(), (value) => value);
}

/** As `evaluate`. Anything but true or false is a failure: no value counts as true by being there. */
export function holds(expression: Expression, scope: Scope): boolean {
  return evaluateAs(expression, scope, new Meter(), (value) => {
    if (typeof value === "boolean") return value;
    throw new Fault(`a condition must be true or false, and it gives ${preview(value)}`);
  });
}

/** A failure in `finish` is the expression's too. */
export function evaluateAs<T>(
  expression: Expression,
  scope: Scope,
  meter: Meter,
  finish: (value: unknown) => T,
  keepsAbsent = false,
): T {
  try {
    return finish(new Interpreter(scope, meter, keepsAbsent).resultOf(compile(expression).tree));
  } catch (error) {
    const subject = `the expression ${cited(expression)}`;
    if (error instanceof CostExceeded) {
      const advice = "go over less data, or leave the work to an agent";
      throw new ReachError("TOO_LARGE", `${subject} passed the cost limit of ${maxCost} units of work; ${advice}`);
    }
    if (error instanceof Miswritten) throw new ReachError("INVALID_ARGUMENT", `${subject} is wrong: ${error.message}`);
    if (!(error instanceof Fault)) throw error;
    const values = (error.operands ?? [])
      .filter(([node]) => node.op !== "value")
      .map(([{ input, start, end }, value]) => `${shortened(input.slice(start, end))} is ${preview(value)}`);
    const where = values.length > 0 ? ` where ${values.join(" and ")}` : "";
    const cause = error.operands?.map((operand) => explainAbsentOutput(operand, scope)).find(Boolean);
    throw new ReachError("INVALID_ARGUMENT", `${subject} failed${where}: ${cause ?? error.problem}`);
  }
}

function shortened(source: string): string {
  const line = source.slice(0, 1000).trim().replace(/\s+/g, " ");
  return line.length > 200 ? `${line.slice(0, 197)}...` : line;
}

/** An expression as it stands in a message. Most hold quotes of their own. */
export const cited = (expression: Expression): string => `\`${shortened(expression)}\``;

import { quote } from "@agent-reach/protocol";
import type { ASTNode } from "@marcbachmann/cel-js";
import type { Operand } from "./fault.ts";
import { fieldOf, isAccess } from "./syntax.ts";
import { memberOf, type Scope } from "./values.ts";

/** Why an operand is null, if it is the output of a step that was skipped or failed. */
export function explainAbsentOutput([node, value]: Operand, scope: Scope): string | undefined {
  const [variable, id, field, deeper] = (value === null && pathOf(node)) || [];
  if ((variable !== "steps" && variable !== "previous") || !id || field !== "output" || deeper) return undefined;
  const state = memberOf(memberOf(scope[variable], id), "state");
  if (state !== "skipped" && state !== "failed") return undefined;
  const advice = `test ${variable}.${id}.state == 'succeeded' first`;
  return `step ${quote(id)} ${state === "skipped" ? "was skipped" : "failed"}, so it has no output; ${advice}`;
}

/** Undefined unless all of it is written out. */
function pathOf(node: ASTNode): string[] | undefined {
  if (node.op === "id") return [node.args];
  if (!isAccess(node)) return undefined;
  const [above, field] = [pathOf(node.args[0]), fieldOf(node)];
  return above && field !== undefined ? [...above, field] : undefined;
}

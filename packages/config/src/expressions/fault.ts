import type { ASTNode } from "@marcbachmann/cel-js";

export type Operand = readonly [node: ASTNode, value: unknown];

/**
 * Why a part of an expression has no value. CEL passes over some of these, once for each item of a list, so this is
 * no `Error`: it takes no stack trace, and its operands are only put into words if it is reported.
 */
export class Fault {
  readonly problem: string;
  /** Set by the innermost node that the fault passes. */
  operands: readonly Operand[] | undefined;

  constructor(problem: string, operands?: readonly Operand[]) {
    this.problem = problem;
    this.operands = operands;
  }
}

// What a status or a callback says. The router asks too, since it must know which callback is the last.
import { holds } from "../../expressions/evaluate.ts";
import type { Expression } from "../../workflows.ts";

export type { ConfirmSpec, PollSpec, Recourse } from "./confirm.ts";

export interface Conditions {
  succeeded?: Expression | undefined;
  failed?: Expression | undefined;
}

export type Report = { status: number; headers: Readonly<Record<string, string>>; body: unknown };

/** A callback is judged as a status would be that had its body. */
export const callbackReport = (body: unknown): Report => ({ status: 200, headers: {}, body });

/**
 * `failed` wins. A condition that cannot be evaluated counts only if the other does not hold, since a success and a
 * failure often have different fields. It then throws.
 */
export function verdictOn(report: Report, { succeeded, failed }: Conditions): "succeeded" | "failed" | "pending" {
  let fault: unknown;
  try {
    if (failed !== undefined && holds(failed, report)) return "failed";
  } catch (error) {
    fault = error;
  }
  if (succeeded !== undefined && holds(succeeded, report)) return "succeeded";
  if (fault) throw fault;
  return succeeded === undefined ? "succeeded" : "pending";
}

// Reads a JSON Schema that comes from any agent, and so may have anything in any place.
import { unescape as percentDecoded } from "node:querystring";

export type Keywords = Record<string, unknown>;

export function isKeywords(value: unknown): value is Keywords {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** The steps of a `$ref`. It is followed within its schema alone, so one to a file or a URL has none. */
export function stepsOf(ref: unknown): string[] | undefined {
  if (typeof ref !== "string" || (ref !== "#" && !ref.startsWith("#/"))) return undefined;
  const steps = ref.split("/").slice(1);
  return steps.map((step) => percentDecoded(step).replaceAll("~1", "/").replaceAll("~0", "~"));
}

export function targetOf(steps: readonly string[], root: unknown): unknown {
  return steps.reduce((parent, step) => (parent as Keywords | undefined)?.[step], root);
}

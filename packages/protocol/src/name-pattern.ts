// Patterns over dotted names: "*" is one segment, a last "**" is one or more, and "*" alone is every name.
import { ReachError } from "./errors.ts";
import { checkName, quote } from "./names.ts";

export function checkPattern(what: string, pattern: string, examples: string = '"order.*" or "order.**"'): void {
  checkName(what, pattern);
  const segments = pattern.split(".");
  const isWhole = (segment: string, at: number): boolean =>
    !segment.includes("*") || segment === "*" || (segment === "**" && at === segments.length - 1);
  if (segments.every(isWhole)) return;
  throw new ReachError(
    "INVALID_ARGUMENT",
    `${what} ${quote(pattern)} has a misplaced wildcard; "*" is one whole segment, and "**" only the last, ` +
      `as in ${examples}`,
  );
}

/** A "*" in the name is only a character. */
export function matches(pattern: string, name: string): boolean {
  if (pattern === name || pattern === "*") return true;
  return pattern.includes("*") && fits(pattern.split("."), name.split("."));
}

export function matchesAny(patterns: readonly string[] | undefined, name: string): boolean {
  return patterns?.some((pattern) => matches(pattern, name)) ?? false;
}

/** Whether `wider` matches every name that `narrower` does. */
export function covers(wider: string, narrower: string): boolean {
  if (wider === "*" || wider === "**") return true;
  const [outer, inner] = [wider.split("."), narrower.split(".")];
  if (narrower === "*" || (inner.at(-1) === "**" && outer.at(-1) !== "**")) return false;
  return fits(outer, inner);
}

/** Both are split at their dots. */
export function fits(pattern: string[], segments: string[]): boolean {
  const open = pattern.at(-1) === "**";
  if (open ? segments.length < pattern.length : segments.length !== pattern.length) return false;
  return pattern.every((segment, at) => segment === "*" || segment === "**" || segment === segments[at]);
}

// The option `allow`: what the work that a task leads to may call.
import { ReachError } from "./errors.ts";
import { checkPattern, covers, matchesAny } from "./name-pattern.ts";
import { quote } from "./names.ts";

/** One task's `allow`. */
export interface Fence {
  patterns: readonly string[];
  /** The id of that task. */
  setBy: string;
}

export const maxAllowPatterns = 64;
/** Of all the fences around one task, which stand in its record. */
export const maxFenceBytes = 4 * 1024;

const advice = 'use wildcards, as in "order.**"';

export function checkAllow(patterns: readonly string[]): void {
  if (patterns.length > maxAllowPatterns) {
    const message = `allow has ${patterns.length} patterns, and the limit is ${maxAllowPatterns}`;
    throw new ReachError("TOO_LARGE", `${message}; ${advice}`);
  }
  for (const pattern of patterns) checkPattern("the allow pattern", pattern);
}

export function checkFenceSize(fences: readonly Fence[]): void {
  const bytes = Buffer.byteLength(JSON.stringify(fences));
  if (bytes <= maxFenceBytes) return;
  const message = `allow is ${bytes} bytes, with what the task inherits, and the limit is ${maxFenceBytes}`;
  throw new ReachError("TOO_LARGE", `${message}; ${advice}`);
}

function encloses(outer: Fence, inner: Fence): boolean {
  return inner.patterns.every((narrower) => outer.patterns.some((wider) => covers(wider, narrower)));
}

/** All of them hold. One that adds nothing is left out, so a chain that repeats its `allow` does not grow. */
export function withFences(
  outer: readonly Fence[] | undefined,
  inner: readonly Fence[] | undefined,
): readonly Fence[] | undefined {
  if (!outer || !inner) return outer ?? inner;
  let fences = outer;
  for (const fence of inner) {
    if (fences.some((earlier) => encloses(fence, earlier))) continue;
    fences = [...fences.filter((earlier) => !encloses(earlier, fence)), fence];
  }
  return fences;
}

/** Undefined if every fence lets the capability through. */
export function outsideFences(fences: readonly Fence[] | undefined, capability: string): ReachError | undefined {
  const fence = fences?.find(({ patterns }) => !matchesAny(patterns, capability));
  if (!fence) return undefined;
  const allowed = fence.patterns.length > 0 ? `only ${fence.patterns.map(quote).join(", ")}` : "no call";
  return new ReachError(
    "PERMISSION_DENIED",
    `${quote(capability)} is outside the "allow" of task ${fence.setBy}, which permits ${allowed}; ` +
      "only that task's caller can widen it",
  );
}

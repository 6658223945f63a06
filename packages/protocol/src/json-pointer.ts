// JSON Pointer (RFC 6901). A key is a member's name or an index, and a step is a key as a pointer spells it.
import { unescape as percentDecoded } from "node:querystring";

export function pointerStep(key: string | number): string {
  return String(key).replaceAll("~", "~0").replaceAll("/", "~1");
}

export function pointerKey(step: string): string {
  return step.replaceAll("~1", "/").replaceAll("~0", "~");
}

export function pointerKeys(pointer: string): string[] {
  return pointer.split("/").slice(1).map(pointerKey);
}

/**
 * The keys that a schema's `$ref` leads through. It is followed within its schema alone, so one to a file, a URL or an
 * anchor gives undefined. A bare "%", which its author did not escape, stands for itself.
 */
export function refKeys(ref: unknown): string[] | undefined {
  if (typeof ref !== "string" || (ref !== "#" && !ref.startsWith("#/"))) return undefined;
  const steps = ref.split("/").slice(1);
  return steps.map((step) => pointerKey(percentDecoded(step)));
}

import type { ContextParts } from "./parts.ts";

export type Searching = Record<never, never>;

export function searching(_parts: ContextParts): Searching {
  return {};
}

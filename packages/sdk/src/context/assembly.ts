import type { ContextParts } from "./parts.ts";

export type Assembling = Record<never, never>;

export function assembling(_parts: ContextParts): Assembling {
  return {};
}

import type { ContextParts } from "./parts.ts";

export type Projects = Record<never, never>;

export function projects(_parts: ContextParts): Projects {
  return {};
}

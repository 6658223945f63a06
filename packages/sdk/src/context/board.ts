import type { ContextParts } from "./parts.ts";

export type Boards = Record<never, never>;

export function boards(_parts: ContextParts): Boards {
  return {};
}

import type { ContextParts } from "./parts.ts";

export type Transferring = Record<never, never>;

export function transferring(_parts: ContextParts): Transferring {
  return {};
}

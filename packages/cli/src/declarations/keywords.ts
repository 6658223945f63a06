// Reads a JSON Schema that comes from any agent, and so may have anything in any place.

export type Keywords = Record<string, unknown>;

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function targetOf(steps: readonly string[], root: unknown): unknown {
  return steps.reduce((parent, step) => (parent as Keywords | undefined)?.[step], root);
}

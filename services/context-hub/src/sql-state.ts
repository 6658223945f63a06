const sqlStates = { uniqueViolation: "23505", foreignKeyViolation: "23503", deadlock: "40P01" };

/** Whether Postgres refused a statement for one of these causes. */
export function failedWith(error: unknown, ...causes: (keyof typeof sqlStates)[]): boolean {
  return causes.some((cause) => sqlStates[cause] === (error as { code?: string }).code);
}

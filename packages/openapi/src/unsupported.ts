/** One operation cannot be an action. The message is the reason, as a clause about that operation. */
export class Unsupported extends Error {}

/** The result, or why there is none. */
export function attempt<T>(work: () => T): T | Unsupported {
  try {
    return work();
  } catch (error) {
    if (error instanceof Unsupported) return error;
    throw error;
  }
}

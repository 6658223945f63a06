/** Highest first, as in the protocol's enum, whose numbers are these places plus one. */
export const priorities = ["high", "normal", "low"] as const;
export type Priority = (typeof priorities)[number];

/** In the order of the protocol's enum, whose numbers are these places plus one. */
export const deliveries = ["at_most_once", "at_least_once", "exactly_once"] as const;
export type Delivery = (typeof deliveries)[number];

/** The most that a tree of tasks, or a named batch, may spend. What is left out is not bounded. */
export interface Budget {
  /** Input and output tokens together. */
  tokens?: number | undefined;
  /** In the one currency of the mesh. */
  cost?: number | undefined;
  tasks?: number | undefined;
}

export const awaitStartFeature = "await-start";
/** In `hello`, from an instance that obeys `AttachResponse.rest_ms`. */
export const restFeature = "rest";

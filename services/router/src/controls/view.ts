import { Pauses } from "./pauses.ts";

/** What stops work in a namespace, as last read. A take checks it again, so it may be stale. */
export interface ControlView {
  pauses: Pauses;
  /** The breakers that are not closed, and when each lets its next trial through. */
  breakers: ReadonlyMap<string, number>;
}

export const noControls: ControlView = { pauses: new Pauses(), breakers: new Map() };

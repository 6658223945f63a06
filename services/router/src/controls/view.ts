import { HeldCallers } from "../rules/surges/held-callers.ts";
import { Pauses } from "./pauses.ts";

/** What stops work in a namespace, as last read. A take checks it again, so it may be stale. */
export interface ControlView {
  pauses: Pauses;
  heldCallers: HeldCallers;
  /** The breakers that are not closed, and when each lets its next trial through. */
  breakers: ReadonlyMap<string, number>;
}

export const noControls: ControlView = { pauses: new Pauses(), heldCallers: new HeldCallers(), breakers: new Map() };

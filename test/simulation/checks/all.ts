import * as always from "./always.ts";
import * as answers from "./answers.ts";
import { noNeedlessLoss, retries, slots, timing } from "./attempts.ts";
import * as delivery from "./delivery.ts";
import * as limits from "./limits.ts";
import * as order from "./order.ts";
import * as shortcuts from "./shortcuts.ts";

/** Each listens from the start of a run, and ends the run at the step that breaks its rule. */
export const checks = [
  always,
  answers,
  { noNeedlessLoss, retries, slots, timing },
  delivery,
  order,
  limits,
  shortcuts,
].flatMap((group) => Object.values(group));

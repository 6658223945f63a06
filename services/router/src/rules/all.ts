import { children } from "./children/rule.ts";
import { delay } from "./delay/rule.ts";
import { hopLimit } from "./hop-limit/rule.ts";
import { knownCapability } from "./known-capability/rule.ts";
import { leaseMargin } from "./lease-margin/rule.ts";
import { leastActive } from "./least-active/rule.ts";
import { queueBounds } from "./queue-bounds/rule.ts";
import { retry } from "./retry/rule.ts";
import { gather, type Rules } from "./rule.ts";
import { schemas } from "./schemas/rule.ts";
import { totalTimeout } from "./total-timeout/rule.ts";

/** Every rule. At each point they are asked in this order, and each sees what those before it did. */
export const rules: Rules = gather([
  knownCapability,
  children,
  hopLimit,
  schemas,
  queueBounds,
  totalTimeout,
  delay,
  retry,
  leaseMargin,
  leastActive,
]);

import { approval, approvalOfFallback } from "./approval/rule.ts";
import { audit } from "./audit/rule.ts";
import { batch } from "./batch/rule.ts";
import { breaker } from "./breaker/rule.ts";
import { budgets } from "./budgets/rule.ts";
import { cache } from "./cache/rule.ts";
import { callbacks } from "./callbacks/rule.ts";
import { canaries, rollbacks } from "./canaries/rule.ts";
import { children } from "./children/rule.ts";
import { contextScope } from "./context-scope/rule.ts";
import { deadLetters } from "./dead-letters/rule.ts";
import { deadlocks } from "./deadlocks/rule.ts";
import { actionDelivery } from "./declared/action-delivery.ts";
import { declared } from "./declared/rule.ts";
import { decline } from "./decline/rule.ts";
import { delay } from "./delay/rule.ts";
import { delivery } from "./delivery/rule.ts";
import { dependencies } from "./dependencies/rule.ts";
import { fences } from "./fences/rule.ts";
import { hopLimit } from "./hop-limit/rule.ts";
import { idempotency } from "./idempotency/rule.ts";
import { knownCapability } from "./known-capability/rule.ts";
import { leaseMargin } from "./lease-margin/rule.ts";
import { arbiter } from "./loops/arbiter.ts";
import { loops } from "./loops/rule.ts";
import { runaways } from "./loops/runaways.ts";
import { onComplete } from "./on-complete/rule.ts";
import { ordering } from "./ordering/rule.ts";
import { ownership } from "./ownership/rule.ts";
import { pairings } from "./pairings/rule.ts";
import { parking } from "./parking/rule.ts";
import { pause } from "./pause/rule.ts";
import { planning } from "./planning/rule.ts";
import { probes } from "./probes/rule.ts";
import { questions } from "./questions/rule.ts";
import { queueBounds } from "./queue-bounds/rule.ts";
import { quotas } from "./quotas/rule.ts";
import { references } from "./references/rule.ts";
import { rerun } from "./rerun/rule.ts";
import { resume } from "./resume/rule.ts";
import { retry } from "./retry/rule.ts";
import { retryElsewhere } from "./retry-elsewhere/rule.ts";
import { gather, type Rules } from "./rule.ts";
import { schemas } from "./schemas/rule.ts";
import { sessions } from "./sessions/rule.ts";
import { advance } from "./steps/advance.ts";
import { steps } from "./steps/rule.ts";
import { strategy, strategyFacts, strategyFilter } from "./strategy/rule.ts";
import { surges } from "./surges/rule.ts";
import { totalTimeout } from "./total-timeout/rule.ts";
import { webhooks } from "./webhooks/rule.ts";

/** Every rule. At each point they are asked in this order, and each sees what those before it did. */
export const rules: Rules = gather([
  // First, since they can change the state in which a task ends.
  actionDelivery,
  delivery,
  children,
  rerun,
  // Before any rule that could tell a stranger about a capability, or about its tasks.
  fences,
  contextScope,
  ownership,
  resume,
  batch,
  idempotency,
  knownCapability,
  loops,
  hopLimit,
  schemas,
  planning,
  strategyFacts,
  queueBounds,
  totalTimeout,
  declared,
  dependencies,
  steps,
  callbacks,
  advance,
  delay,
  retry,
  decline,
  parking,
  arbiter,
  runaways,
  // Before approval, which would ask a person.
  probes,
  // Before the cache and the breaker, so that neither a kept result nor a fallback is a way round it.
  approval,
  questions,
  ordering,
  pause,
  surges,
  cache,
  breaker,
  approvalOfFallback,
  // After every rule that can change a task's capability.
  webhooks,
  // After every rule that can end a task at its admit, since such a task is not counted.
  budgets,
  quotas,
  // From the firmest to the mildest: each narrows what those before it have left.
  strategyFilter,
  rollbacks,
  sessions,
  canaries,
  pairings,
  strategy,
  retryElsewhere,
  // After every other gate, so that it is asked only of a task that is being queued.
  deadlocks,
  onComplete,
  deadLetters,
  references,
  audit,
  leaseMargin,
]);

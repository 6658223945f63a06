import { deliveries, maxAttemptsLimit, priorities } from "@agent-reach/protocol";
import { list, notEmpty } from "../fields/collections.ts";
import { expression } from "../fields/expressions.ts";
import { described, type ValueOf } from "../fields/field.ts";
import { fieldPath } from "../fields/field-path.ts";
import { mapping } from "../fields/mapping.ts";
import { namePattern } from "../fields/name-pattern.ts";
import { payload } from "../fields/payload.ts";
import { byPriority, capability, choice, decimal, flag, names, wholeNumber } from "../fields/scalars.ts";
import { duration, rate } from "../fields/time.ts";
import { closed } from "../fields/uses.ts";
import { alerts } from "./alert-fields.ts";
import type { Kind, Reference } from "./kind.ts";
import { routingFields } from "./routing-fields.ts";
import { approvers, budgetFields } from "./shared-fields.ts";

const count = wholeNumber(1, 1_000_000_000);
/** Each one adds to the commit that starts an attempt. */
const maxLimits = 16;
const maxCallers = 256;

const callers = notEmpty(names(maxCallers, namePattern));
/** They stand in each task's record. */
const maxRedacted = 64;

const optionFields = {
  priority: described("Which tasks start first.", choice(priorities)),
  delivery: described("How often a task's handler may start.", choice(deliveries)),
  maxAttempts: described(
    "Attempts in all: one number, or one for each priority.",
    byPriority(wholeNumber(1, maxAttemptsLimit)),
  ),
  backoff: described("The wait before the second attempt, which then doubles.", duration(0)),
  timeout: described("An attempt's running time.", duration(1)),
  idleTimeout: described("An attempt's time with no progress.", duration(1)),
  totalTimeout: described("The whole task's time, waits included.", duration(1)),
  budget: described(
    "What a task and all that it leads to may spend.",
    mapping(budgetFields, { some: { of: ["tokens", "cost", "tasks"], count: "at least one" } }),
  ),
};

const options = mapping(optionFields);

const fallback = mapping(
  {
    capability: described("The capability that takes the tasks instead.", capability),
    output: described("The output that the tasks get, with no agent involved.", payload),
  },
  { some: { of: ["capability", "output"], count: "exactly one" } },
);

const breaker = mapping(
  {
    failures: described("Failed attempts in a row that open it.", count),
    openFor: described("How long it stays open before a trial.", duration(1)),
    trials: described("Tasks that are let through to try it.", count),
    fallback: described("What becomes of tasks while it is open.", fallback),
  },
  { defaults: { failures: 5, openFor: 30_000, trials: 1 } },
);

const asking = {
  approvers: described("Who may answer. By default anybody.", approvers),
  timeout: described("How long the question stays open. By default for ever.", duration(1)),
};

const approval = mapping(
  {
    if: described(
      "Which tasks are held. By default all.",
      closed(["input", "caller", "labels", "breakerOpen"], expression),
    ),
    ...asking,
    default: described(
      "What the timeout counts as. Without it, the task fails.",
      choice(["approve", "reject"] as const),
    ),
  },
  { mayBeEmpty: true, together: [["default", "timeout"]] },
);

const loops = mapping(
  {
    similarity: described("Inputs at least this alike count as the same.", decimal(0.01, 1)),
    ask: described("Asks a person whether the task may go on.", mapping(asking, { mayBeEmpty: true })),
    arbiter: described("The capability whose output the task gets instead.", capability),
  },
  { some: { of: ["similarity", "ask", "arbiter"], count: "at least one" }, apart: [["ask", "arbiter"]] },
);

const surge = mapping(
  {
    hold: described("Holds the caller's tasks until it is released. By default there is only an alert.", flag),
    factor: described("How many times its learned rate a caller may reach. By default 10.", decimal(2, 1_000_000)),
    minCalls: described("Calls in a minute that are never a surge. By default 50.", count),
  },
  { some: { of: ["hold", "factor", "minCalls"], count: "at least one" } },
);

const fields = mapping(
  {
    capability: described("The capability that it governs.", capability),
    callers: described("The identities that may call it, by pattern. By default all that have the right.", callers),
    ...optionFields,
    enforce: described("Options that hold whatever a caller gives.", options),
    ...routingFields,
    rateLimit: described("Attempts that may start in a period, across all replicas.", rate("whole")),
    concurrency: described("Attempts that may run at once, across all replicas.", count),
    queueLimit: described("Unfinished tasks of each priority: one number, or one for each.", byPriority(count)),
    limits: described("The names of the Limits that it draws on.", names(maxLimits)),
    breaker: described("Stops sending work to what keeps failing.", breaker),
    cache: described("How long a result answers calls with the same input.", duration(1)),
    approval: described("Holds a task until a person lets it run.", approval),
    loops: described("What counts as a loop, and what becomes of a task in one or past the hop limit.", loops),
    redact: described("Fields of the input and the output that the audit log hides.", list(fieldPath, maxRedacted)),
    surge: described("What counts as a surge in one caller's rate, and what becomes of that caller.", surge),
    alerts: described("The thresholds of its alerts, or off for none.", alerts),
  },
  {
    required: ["capability"],
    refused: {
      filter: 'belongs under "strategy"; indent it there',
      score: 'belongs under "strategy"; indent it there',
      retries: 'is not a field; give "maxAttempts", which counts the first attempt too',
      defaults: 'is not a field; put default options beside "capability"',
      fallback: 'belongs under "breaker"; indent it there',
      circuitBreaker: 'is not a field; did you mean "breaker"?',
      name: 'is not a field of a Policy, which is known by its "capability"',
    },
  },
);

export type OptionsSpec = ValueOf<typeof options>;
export type PolicySpec = ValueOf<typeof fields>;

export const policy: Kind<PolicySpec> = {
  kind: "Policy",
  description: "Defaults, enforced options, routing and flow control for one capability.",
  fields,
  namedBy: "capability",
  references(spec) {
    const found: Reference[] = [];
    const standIn = spec.breaker?.fallback?.capability;
    if (spec.capability) found.push({ to: "capability", name: spec.capability, path: ["capability"] });
    if (standIn)
      found.push({ to: "capability", name: standIn, path: ["breaker", "fallback", "capability"], hands: true });
    if (spec.loops?.arbiter) found.push({ to: "capability", name: spec.loops.arbiter, path: ["loops", "arbiter"] });
    for (const limit of spec.limits ?? []) found.push({ to: "document", kind: "Limit", name: limit, path: ["limits"] });
    return found;
  },
};

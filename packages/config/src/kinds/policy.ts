import { deliveries, maxAttemptsLimit, priorities } from "@agent-reach/protocol";
import { described, type Field, refuse, type ValueOf } from "../fields/field.ts";
import { mapping } from "../fields/mapping.ts";
import { payload } from "../fields/payload.ts";
import { byPriority, choice, name, names, wholeNumber } from "../fields/scalars.ts";
import { duration, rate } from "../fields/time.ts";
import type { Kind, Reference } from "./kind.ts";

const count = wholeNumber(1, 1_000_000_000);
/** Each one adds to the commit that starts an attempt. */
const maxLimits = 16;

const capability: Field<string> = {
  ...name,
  read(value, what, report) {
    const given = name.read(value, what, report);
    if (!given?.includes("*")) return given;
    return refuse(value, what, "patterns are not supported, so name one capability in full", report);
  },
};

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

const fields = mapping(
  {
    capability: described("The capability that it governs.", capability),
    ...optionFields,
    enforce: described("Options that hold whatever a caller gives.", options),
    rateLimit: described("Attempts that may start in a period, across all replicas.", rate("whole")),
    concurrency: described("Attempts that may run at once, across all replicas.", count),
    queueLimit: described("Unfinished tasks of each priority: one number, or one for each.", byPriority(count)),
    limits: described("The names of the Limits that it draws on.", names(maxLimits)),
    breaker: described("Stops sending work to what keeps failing.", breaker),
    cache: described("How long a result answers calls with the same input.", duration(1)),
  },
  {
    required: ["capability"],
    refused: {
      callers: "is not supported yet: this release cannot restrict who calls a capability; remove it",
      strategy: "is not supported yet: work always goes to the least active instance; remove it",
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
  description: "Defaults, enforced options and flow control for one capability.",
  fields,
  namedBy: "capability",
  references(spec) {
    const found: Reference[] = [];
    const standIn = spec.breaker?.fallback?.capability;
    if (spec.capability) found.push({ to: "capability", name: spec.capability, path: ["capability"] });
    if (standIn)
      found.push({ to: "capability", name: standIn, path: ["breaker", "fallback", "capability"], hands: true });
    for (const limit of spec.limits ?? []) found.push({ to: "document", kind: "Limit", name: limit, path: ["limits"] });
    return found;
  },
};

import {
  deliveries,
  maxAllowPatterns,
  maxAttemptsLimit,
  maxDependencies,
  maxLabels,
  maxNameBytes,
  maxTags,
  priorities,
  quote,
} from "@agent-reach/protocol";
import { dictionary, list } from "../../fields/collections.ts";
import { orExpression } from "../../fields/expressions.ts";
import { described, type Field } from "../../fields/field.ts";
import { type Members, mapping } from "../../fields/mapping.ts";
import { namePattern } from "../../fields/name-pattern.ts";
import { capability, choice, name, text, wholeNumber } from "../../fields/scalars.ts";
import { duration } from "../../fields/time.ts";
import { suspected } from "../../fields/uses.ts";
import { budgetFields } from "../shared-fields.ts";

const option = <T>(description: string, field: Field<T>): Field<T | string> =>
  described(description, orExpression(field));

const context: Field<string | null> = {
  read: (value, what, report) => (value.type === "null" && value.text !== "" ? null : name.read(value, what, report)),
  write: (id) => (id === null ? "null" : name.write(id)),
  schema: { type: ["string", "null"] },
};

const taskId: Field<string> = {
  ...name,
  read(value, what, report, uses) {
    const id = name.read(value, what, report);
    if (id === undefined) return undefined;
    const mistake = `${quote(id)} is a step, and "dependsOn" takes the ids of tasks; to wait for a step, give "needs"`;
    uses?.push(suspected(["steps", id], value.at, mistake));
    return id;
  },
};

const budget = mapping(
  {
    tokens: orExpression(budgetFields.tokens),
    cost: orExpression(budgetFields.cost),
    tasks: orExpression(budgetFields.tasks),
  },
  { some: { of: ["tokens", "cost", "tasks"], count: "at least one" } },
);

const patterns = list(orExpression(namePattern), maxAllowPatterns);

/** An empty list permits no call, so it is not the same as none. */
const allow: Field<string[]> = {
  ...patterns,
  read: (value, ...rest) => (value.type === "list" && value.items.length === 0 ? [] : patterns.read(value, ...rest)),
};

/** The options of the task that a step makes. */
export const optionFields = {
  agent: option("Only this agent may take it.", name),
  instance: option("Only the instance with this id may take it.", name),
  agentTags: option("Only an agent with all of these tags may take it.", list(orExpression(name), maxTags)),
  version: option("A semver range on the capability's version.", name),
  session: option("Names a conversation, whose tasks go to one instance while that lives.", name),
  priority: option("Which tasks start first.", choice(priorities)),
  delay: option("How long it waits before it is queued.", duration(0)),
  dependsOn: option(
    "The ids of tasks that must succeed first. For steps, give `needs`.",
    list(orExpression(taskId), maxDependencies),
  ),
  orderingKey: option("Tasks with the same key run one at a time.", name),
  delivery: option("How often its handler may start.", choice(deliveries)),
  idempotencyKey: option("The same key for the same capability gives the earlier task.", name),
  maxAttempts: option("Attempts in all.", wholeNumber(1, maxAttemptsLimit)),
  backoff: option("The wait before the second attempt, which then doubles.", duration(0)),
  timeout: option("An attempt's running time, or how long a question stays open.", duration(1)),
  idleTimeout: option("An attempt's time with no progress.", duration(1)),
  totalTimeout: option("The whole task's time, waits included.", duration(1)),
  context: option("The id of an entry for its handler. By default the run's; null passes none.", context),
  project: option("The project of the entries that its handler writes.", name),
  labels: option("To find it by.", dictionary(orExpression(text(maxNameBytes)), maxLabels)),
  budget: option("What it and all that it leads to may spend.", budget),
  allow: option("The capabilities that the work which it leads to may call, by pattern.", allow),
  onComplete: option("A capability that is called with its outcome.", capability),
};

export type OptionsSpec = Members<typeof optionFields>;

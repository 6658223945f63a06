// The fields of a Policy that say which instance gets a task.
import { expression, formula } from "../fields/expressions.ts";
import { described, type Field, refuse, textOf, type ValueOf } from "../fields/field.ts";
import { mapping } from "../fields/mapping.ts";
import { choice, decimal, percentage } from "../fields/scalars.ts";
import { duration } from "../fields/time.ts";
import { checkField, reportUnbound, type Use, unbound } from "../fields/uses.ts";
import { candidateFields, strategyNames } from "../policies.ts";

const variables = new Map<string, readonly string[]>([
  ["task", ["input", "labels", "caller", "priority", "session"]],
  ["candidate", candidateFields],
]);

type Kind = "true or false" | "a number";

function kindOf(field: string): string {
  if (field === "verified") return "true or false";
  if (field === "tags" || field === "metadata") return field === "tags" ? "a list" : "a mapping";
  return ["agent", "agentVersion", "version", "instance"].includes(field) ? "text" : "a number";
}

/** An expression over those. Its kind can be known without running it only where it is one field by itself. */
function ofKind(wanted: Kind, field: Field<string>): Field<string> {
  return {
    ...field,
    read(value, what, report) {
      const uses: Use[] = [];
      const source = field.read(value, what, report, uses);
      for (const use of uses) {
        const fields = variables.get(use.path[0] as string);
        if (fields) checkField(use, 1, fields, report);
      }
      reportUnbound(unbound(uses, [...variables.keys()], report), report);
      const sole = candidateFields.find((name) => source === `candidate.${name}`);
      if (!sole || kindOf(sole) === wanted) return source;
      return report(
        value.at,
        `${what} must give ${wanted}, and candidate.${sole} is ${kindOf(sole)}; compare it with something`,
      );
    },
  };
}

const named = choice(strategyNames);
const written = mapping(
  {
    filter: described("Which instances may take a task. By default all.", ofKind("true or false", expression)),
    score: described("The free instance with the highest takes it.", ofKind("a number", formula)),
  },
  { some: { of: ["filter", "score"], count: "at least one" } },
);

const strategy: Field<ValueOf<typeof named> | ValueOf<typeof written>> = {
  read(value, what, report) {
    if (value.type === "mapping") return written.read(value, what, report);
    if (!/\bcandidate\s*[.[]/.test(textOf(value))) return named.read(value, what, report);
    return report(value.at, `an expression goes under "filter" or "score", indented below "${what}"`);
  },
  write: (value) => (typeof value === "string" ? value : written.write(value)),
  schema: { oneOf: [named.schema, written.schema] },
};

const version: Field<string> = {
  read(value, what, report) {
    const found = /^v?((?:(?:0|[1-9]\d*)\.){2}(?:0|[1-9]\d*)(?:-[\w.-]{1,100})?)(?:\+[\w.-]+)?$/.exec(textOf(value));
    return found?.[1] ?? refuse(value, what, "give one version in full, such as 2.0.0", report);
  },
  write: String,
  schema: { type: "string", pattern: "^\\d+\\.\\d+\\.\\d+" },
};

const canary = mapping(
  {
    version: described("The version of the capability that is on trial.", version),
    weight: described("The share of the tasks that it gets.", percentage),
    tolerance: described("By how many points it may do worse than the other versions.", percentage),
    maxSlowdown: described("How many times as long as they it may take.", decimal(1, 1_000_000)),
  },
  { required: ["version", "weight"], defaults: { tolerance: 5, maxSlowdown: 3 } },
);

export const routingFields = {
  strategy: described("How an instance is chosen. By default least_active.", strategy),
  patience: described("How long a task may wait for a busy instance that it prefers. By default 1s.", duration(0)),
  canary: described("Gives a share of the tasks to a new version, and rolls that back if it does worse.", canary),
};

import { described, type ValueOf } from "../fields/field.ts";
import { mapping } from "../fields/mapping.ts";
import { name } from "../fields/scalars.ts";
import { rate } from "../fields/time.ts";
import type { Kind } from "./kind.ts";

const fields = mapping(
  {
    name: described("What policies call it in their `limits`.", name),
    requests: described("Attempts that may start in a period.", rate("whole")),
    tokens: described("Input and output tokens in a period, as handlers report with `task.usage`.", rate("whole")),
    cost: described("Cost in a period, as handlers report with `task.usage`.", rate("fractional")),
  },
  { required: ["name"], some: { of: ["requests", "tokens", "cost"], count: "at least one" } },
);

export type LimitSpec = ValueOf<typeof fields>;

export const limit: Kind<LimitSpec> = {
  kind: "Limit",
  description: "A quota that is shared by every policy that names it.",
  fields,
  namedBy: "name",
};

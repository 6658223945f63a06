import { described, type ValueOf } from "../fields/field.ts";
import { jsonSchemaText } from "../fields/json-schema.ts";
import { mapping, refusing } from "../fields/mapping.ts";
import { flag } from "../fields/scalars.ts";
import type { Use } from "../fields/uses.ts";
import { checkRequestUses, confirm } from "./action/confirm.ts";
import { http } from "./action/http.ts";
import { middleware } from "./action/middleware.ts";
import { examples } from "./examples.ts";
import type { Kind } from "./kind.ts";
import { declaredName, description } from "./shared-fields.ts";

const fields = mapping(
  {
    name: described("The capability that it becomes.", declaredName),
    description: described("What it does, for those who look for a capability.", description),
    examples,
    input: described("The JSON Schema of its input.", jsonSchemaText),
    output: described("The JSON Schema of its output, after its middleware.", jsonSchemaText),
    idempotent: described("Whether a request that may have arrived can safely be sent again.", flag),
    http: described("The request.", http),
    confirm: described("How work that the target accepts with a 202 is confirmed.", confirm),
    middleware: described("What is done with each reply, in order.", middleware),
  },
  {
    required: ["name", "http"],
    refused: {
      capability: 'is not a field of an Action, which becomes the capability of its "name"',
      ...refusing(
        [
          "url",
          "method",
          "path",
          "params",
          "query",
          "headers",
          "body",
          "auth",
          "endpoints",
          "environments",
          "health",
          "timeout",
        ],
        'belongs under "http"; indent it there',
      ),
      ...refusing(["poll", "callback", "fallback", "compensate"], 'belongs under "confirm"; indent it there'),
      ...refusing(["normalize", "redact", "log", "module"], 'belongs in an item of "middleware"; put it there'),
      ...refusing(
        [
          "maxAttempts",
          "retries",
          "rateLimit",
          "concurrency",
          "priority",
          "breaker",
          "cache",
          "approval",
          "callers",
          "delivery",
        ],
        'is not a field of an Action; see what a Policy has, whose "capability" is the action\'s name',
      ),
    },
  },
);

export type ActionSpec = ValueOf<typeof fields>;

export const action: Kind<ActionSpec> = {
  kind: "Action",
  description: "An HTTP endpoint that the bridge offers as a capability.",
  fields: {
    ...fields,
    read(value, what, report) {
      const uses: Use[] = [];
      const spec = fields.read(value, what, report, uses);
      checkRequestUses(uses, value, report);
      return spec;
    },
  },
  namedBy: "name",
};

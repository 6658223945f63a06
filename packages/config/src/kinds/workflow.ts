import { isBuiltIn } from "@agent-reach/protocol";
import { checks } from "../fields/checks.ts";
import { template } from "../fields/expressions.ts";
import { described, type ValueOf } from "../fields/field.ts";
import { jsonSchemaText, misfitOf } from "../fields/json-schema.ts";
import { entryOf, mapping, refusing } from "../fields/mapping.ts";
import { providing, reportUnbound, type Use, unbound } from "../fields/uses.ts";
import { examples } from "./examples.ts";
import type { Kind, Reference } from "./kind.ts";
import { declaredName, description } from "./shared-fields.ts";
import type { StepSpec } from "./workflow/step.ts";
import { outside, reportUnknownSteps, stepsIn } from "./workflow/step-uses.ts";
import { step, steps } from "./workflow/steps.ts";
import { notice, schedule } from "./workflow/triggers.ts";

const fields = mapping(
  {
    name: described("The capability that it becomes.", declaredName),
    description: described("What it does, for those who look for a capability.", description),
    examples,
    input: described("The JSON Schema of its input.", jsonSchemaText),
    schedule: described("Starts a run at set times.", schedule),
    notice: described("Starts a run for each notice on a topic.", notice),
    steps: described("By name. Their order follows from their expressions and `needs`.", steps),
    checks: described(
      "Each must hold before the output is given.",
      providing(["output"], checks("`output`, `steps` and `input`", "the run")),
    ),
    output: described("The run's output. By default null.", template),
  },
  {
    required: ["name", "steps"],
    refused: {
      capability: 'is not a field of a Workflow, which becomes the capability of its "name"',
      cron: 'belongs under "schedule"; indent it there',
      timeZone: 'belongs under "schedule"; indent it there',
      topic: 'belongs under "notice"; indent it there',
      ...refusing(["on", "trigger", "triggers"], 'is not a field; give "schedule" or "notice"'),
      ...refusing(
        ["timeout", "totalTimeout", "budget", "concurrency", "approval"],
        'is not a field of a Workflow; put it in a Policy whose "capability" is the workflow\'s name',
      ),
    },
  },
);

export type WorkflowSpec = ValueOf<typeof fields>;

export const workflow: Kind<WorkflowSpec> = {
  kind: "Workflow",
  description: "Steps that the orchestrator runs, as one capability.",
  fields: {
    ...fields,
    read(value, what, report) {
      const uses: Use[] = [];
      const spec = fields.read(value, what, report, uses);
      const left = outside(uses, stepsIn(value), report);
      reportUnknownSteps(left, report);
      reportUnbound(unbound(left, ["input", "steps", "run"], report), report);
      const misfit = spec?.schedule && misfitOf(spec.input, spec.schedule.input ?? "null", "input");
      const given = entryOf(value, "schedule");
      // An input that could not be read has been reported already.
      if (misfit && given && (spec.schedule?.input !== undefined || !entryOf(given.value, "input"))) {
        report(
          given.at,
          `every scheduled run would be refused, since ${misfit}; give the schedule an "input" that fits`,
        );
      }
      return spec;
    },
  },
  namedBy: "name",
  definitions: { step: step.schema },
  references: (spec) => callsIn(spec.steps ?? [], ["steps"]),
};

function callsIn(all: readonly StepSpec[], above: readonly string[]): Reference[] {
  return all.flatMap(({ id, call, gather, decide, arbiter, fallback, compensate, repeat }) => {
    const named: [string | undefined, ...string[]][] = [
      [call, "call"],
      [gather, "gather"],
      [decide, "decide"],
      [arbiter?.capability, "arbiter", "capability"],
      [fallback?.call, "fallback", "call"],
      [compensate?.call, "compensate", "call"],
    ];
    return [
      ...named.flatMap(([name, ...path]): Reference[] =>
        name === undefined || isBuiltIn(name) ? [] : [{ to: "capability", name, path: [...above, id, ...path] }],
      ),
      ...callsIn(repeat?.steps ?? [], [...above, id, "repeat", "steps"]),
    ];
  });
}

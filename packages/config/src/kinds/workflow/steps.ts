// The steps that stand side by side, in a workflow or a repeat, and the order that follows from them.
import { quote } from "@agent-reach/protocol";
import { expression } from "../../fields/expressions.ts";
import { described, type Field, linesOf, refuse } from "../../fields/field.ts";
import { mapping } from "../../fields/mapping.ts";
import { name, wholeNumber } from "../../fields/scalars.ts";
import { checkField, type Use, unbound } from "../../fields/uses.ts";
import { maxProblems, type Position, type Report } from "../../source/problems.ts";
import { maxSteps, type RepeatSpec, type StepSpec, stepField } from "./step.ts";
import { checkView, maxListed, outside, stepsIn } from "./step-uses.ts";

const maxRounds = 1000;
const maxIdLength = 64;
/** The other marks are those that the keys of a run's children are made with. */
const idPattern = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_-]*$/u;

export const steps: Field<StepSpec[]> = {
  read(source, what, report, uses) {
    if (source.type !== "mapping" || source.entries.size === 0) {
      return refuse(
        source,
        what,
        'give each step under its name, with no "-", as in "clean: { call: text.clean }"',
        report,
      );
    }
    const ids = [...source.entries.keys()];
    if (ids.length > maxSteps) {
      return report(
        source.at,
        `there are ${ids.length} steps, and the limit is ${maxSteps}; use "forEach", or call another workflow`,
      );
    }
    const graph = new Map<string, Map<string, Position>>();
    const found = [...source.entries].map(([id, entry]): StepSpec => {
      if (id.length > maxIdLength || !idPattern.test(id)) {
        report(entry.at, `a step is named ${quote(id)}; give up to ${maxIdLength} letters, digits, "_" and "-"`);
      }
      const own: Use[] = [];
      const { needs: _listed, ...fields } = step.read(entry.value, `step ${quote(id)}`, report, own) ?? {};
      const needed = new Map<string, Position>();
      for (const use of outside(own, source.entries, report, needed)) uses?.push(use);
      graph.set(id, needed);
      // A step outside a repeat that one inside lists is awaited by the repeat itself.
      return { id, ...(needed.size > 0 && { needs: [...needed.keys()].sort() }), ...fields };
    });
    reportCycles(graph, report);
    return found;
  },
  write: (all) => all.flatMap(({ id, ...fields }) => linesOf(name.write(id) as string, step.write(fields))),
  schema: {
    type: "object",
    minProperties: 1,
    maxProperties: maxSteps,
    additionalProperties: { $ref: "#/definitions/step" },
  },
};

const repeatFields = mapping(
  {
    steps: described("What each round does. It sees its number as `round`, and the round before as `previous`.", steps),
    until: described("When to stop, over the steps of the round that has just ended.", expression),
    max: described(
      "The most rounds. If `until` does not hold after the last, the step fails.",
      wholeNumber(1, maxRounds),
    ),
  },
  { required: ["steps", "until", "max"] },
);

const repeat: Field<RepeatSpec> = {
  ...repeatFields,
  read(source, what, report, uses) {
    const own: Use[] = [];
    const spec = repeatFields.read(source, what, report, own);
    const siblings = stepsIn(source);
    const ids = [...siblings.keys()];
    const earlier = own.filter(({ path }) => path[0] === "previous" && path.length > 1);
    const strays = earlier.filter(({ path }) => !siblings.has(path[1] as string));
    for (const use of strays.slice(0, maxProblems)) checkField(use, 1, ids, report);
    for (const use of earlier) {
      const read = siblings.get(use.path[1] as string);
      if (read) checkView(use, read.value, report);
    }
    for (const use of unbound(outside(own, siblings, report), ["round", "previous"], report)) uses?.push(use);
    return spec;
  },
};

export const step = stepField(described("Steps that are run again until a condition holds.", repeat));

/** One for each group of steps that wait for each other, at the place that closes it. */
function reportCycles(graph: ReadonlyMap<string, ReadonlyMap<string, Position>>, report: Report): void {
  const seen = new Set<string>();
  const reported = new Set<string>();
  const trail: string[] = [];
  const open = new Set<string>();
  function visit(id: string): void {
    seen.add(id);
    open.add(id);
    trail.push(id);
    for (const [next, at] of graph.get(id) ?? []) {
      if (!seen.has(next)) visit(next);
      else if (open.has(next) && !reported.has(id) && !reported.has(next)) {
        const cycle = [id, ...trail.slice(trail.indexOf(next), -1)];
        for (const member of cycle) reported.add(member);
        report(at, describeCycle(cycle));
      }
    }
    trail.pop();
    open.delete(id);
  }
  for (const id of graph.keys()) if (!seen.has(id)) visit(id);
}

function describeCycle(cycle: readonly string[]): string {
  const named = cycle.slice(0, maxListed).map(quote);
  if (cycle.length === 1) {
    return `step ${named[0]} waits for itself; its own result is "output" in "compensate", "error" in "fallback", and under "previous" in the next round of a "repeat"`;
  }
  const round = [...named, ...(cycle.length > named.length ? ["..."] : []), named[0]].join(" -> ");
  return `steps wait for each other in a cycle: ${round}; to go round again, put them in a "repeat" and read "previous"`;
}

// One step: its fields, and which of them go with which action.
import { maxAudience, maxPanel, quote } from "@agent-reach/protocol";
import { list, notEmpty } from "../../fields/collections.ts";
import { expression, items, orExpression, template, textTemplate } from "../../fields/expressions.ts";
import { described, type Field, refuse } from "../../fields/field.ts";
import { jsonSchemaText, misfitOf } from "../../fields/json-schema.ts";
import { entryOf, type Members, mapping, refusing } from "../../fields/mapping.ts";
import { capability, flag, name, wholeNumber } from "../../fields/scalars.ts";
import { duration } from "../../fields/time.ts";
import { providing, type Use, unbound } from "../../fields/uses.ts";
import { listed, type Report } from "../../source/problems.ts";
import type { Scalar, Value } from "../../source/tree.ts";
import { optionFields } from "./options.ts";

export const maxSteps = 1000;
const maxConcurrency = 10_000;
const maxRules = 100;
const maxChoices = 100;

const callFields = {
  call: described("The capability to call.", capability),
  input: described("What the capability is given. By default null.", template),
  ...optionFields,
};
const value = described("An output, with no agent involved.", template);
const approvers = described(
  "Who may answer. By default anybody.",
  orExpression(notEmpty(list(orExpression(name), maxAudience))),
);

const panelSize = orExpression(wholeNumber(1, maxPanel));

const rule = mapping(
  {
    if: described("When it decides.", expression),
    verdict: described("What it decides.", textTemplate),
    reason: described("Why.", textTemplate),
  },
  { required: ["if", "verdict"] },
);

const arbiter = mapping(
  {
    capability: described("The capability that decides. Without it, a person does.", capability),
    approvers,
    timeout: described("How long the person has.", orExpression(duration(1))),
  },
  {
    mayBeEmpty: true,
    apart: [
      ["capability", "approvers"],
      ["capability", "timeout"],
    ],
  },
);

const options = Object.keys(optionFields);
/** As in the SDK: a poll sets these itself, or they would make no sense for each of its tasks. */
const notInPolls = ["agent", "instance", "session", "idempotencyKey", "orderingKey", "totalTimeout", "onComplete"];
const polling = ["input", "count", "quorum", "deadline", ...options.filter((option) => !notInPolls.includes(option))];

/** Each action, and the fields that belong to it. */
const actions = new Map<string, readonly string[]>([
  ["call", ["input", ...options]],
  ["value", []],
  ["sleep", []],
  ["ask", ["schema", "approvers", "timeout", "default"]],
  ["gather", polling],
  ["decide", [...polling, "rules", "choices", "arbiter", "notes"]],
  ["repeat", []],
]);
const actionFields = [...new Set([...actions.values()].flat())];

function checkFit(source: Value, report: Report): void {
  const [action, other] = [...actions.keys()].filter((each) => entryOf(source, each));
  if (action === undefined || other) return;
  for (const field of actionFields) {
    const entry = !actions.get(action)?.includes(field) && entryOf(source, field);
    if (!entry) continue;
    const owners = [...actions].flatMap(([each, fields]) => (fields.includes(field) ? quote(each) : []));
    report(entry.at, `"${field}" goes with ${listed(owners, "or")}, and not with "${action}"; remove it`);
  }
}

const refused = {
  retries: 'is not a field; give "maxAttempts", which counts the first attempt too',
  with: 'is not a field; did you mean "input"?',
  capability: 'is not a field of a step; did you mean "call"?',
  when: 'is not a field; did you mean "if"?',
  options: 'is not a field; put a task\'s options beside "call"',
  ...refusing(["id", "name", "key"], 'is not a field: a step is known by its key under "steps"'),
  ...refusing(["steps", "until", "max"], 'belongs under "repeat"; indent it there'),
};

const fallbackFields = mapping(
  { ...callFields, value },
  { some: { of: ["call", "value"], count: "exactly one" }, refused },
);

const fallback: typeof fallbackFields = {
  ...fallbackFields,
  read(source, what, report, uses) {
    checkFit(source, report);
    return fallbackFields.read(source, what, report, uses);
  },
};

/** Each name counts as a use of that step. */
const need: Field<string> = {
  ...name,
  read(source, what, report, uses) {
    const id = name.read(source, what, report);
    if (id !== undefined) uses?.push({ path: ["steps", id], at: source.at, offered: [], stepsOffered: [] });
    return id;
  },
};

const needs = list(need, maxSteps);

const { call, input } = callFields;
const head = {
  call,
  value,
  sleep: described("How long to wait.", orExpression(duration(0))),
  ask: described("A question for a person.", textTemplate),
  gather: described("The capability whose agents are each asked.", capability),
  decide: described("The capability whose agents vote.", capability),
  needs: described("The steps that must end first, besides those that its expressions read.", {
    ...needs,
    schema: { anyOf: [needs.schema, name.schema] },
  }),
  if: described("Unless this holds, the step is skipped.", expression),
  forEach: described("A list. The step runs once for each `item`, and gives a list.", items),
  concurrency: described("How many items may be unfinished at once.", wholeNumber(1, maxConcurrency)),
  input,
  ...optionFields,
  schema: described("The JSON Schema of the answer.", jsonSchemaText),
  approvers,
  default: described("The answer that the timeout gives. Without it, the step fails.", template),
  count: described("How many distinct agents are asked. By default all that match.", panelSize),
  quorum: described("How many replies are enough.", panelSize),
  deadline: described("How long the agents have.", orExpression(duration(1))),
  rules: described("The first that holds decides, and nobody votes.", list(rule, maxRules)),
  choices: described("The verdicts that may be given.", orExpression(notEmpty(list(orExpression(name), maxChoices)))),
  arbiter: described("Who decides on a tie, or with no quorum.", arbiter),
  notes: described("For the arbiter alone.", template),
};

const tail = {
  fallback: described("A call or a value that stands in if the step fails.", providing(["error"], fallback)),
  continueOnError: described("Whether the run goes on if the step fails.", flag),
  compensate: described(
    "A call that undoes the step if the run fails later.",
    providing(["output"], mapping(callFields, { required: ["call"], refused })),
  ),
};

/** Its `needs` has every step beside it that it lists or reads. */
export interface StepSpec extends Members<typeof head & typeof tail> {
  id: string;
  repeat?: RepeatSpec;
}

export interface RepeatSpec {
  steps: StepSpec[];
  until: string;
  max: number;
}

export function stepField(repeat: Field<RepeatSpec>): Field<Omit<StepSpec, "id">> {
  const fields = mapping(
    { ...head, repeat, ...tail },
    {
      some: { of: [...actions.keys()] as (keyof typeof head)[], count: "exactly one" },
      together: [
        ["concurrency", "forEach"],
        ["default", "timeout"],
      ],
      refused: { ...refused, vote: 'is not a field; did you mean "decide"?' },
    },
  );
  return {
    ...fields,
    read(source, what, report, uses) {
      const own: Use[] = [];
      const step = fields.read(source, what, report, own);
      checkFit(source, report);
      if (step) checkValues(step, source, report);
      const forEach = entryOf(source, "forEach");
      // These two are evaluated before there is an item.
      const early = new Set([forEach?.value, entryOf(source, "if")?.value].flatMap(scalarsIn).map(({ at }) => at));
      for (const use of own) {
        if (!forEach || early.has(use.at)) uses?.push(use);
        else uses?.push(...unbound([use], ["item", "index"], report));
      }
      return step;
    },
  };
}

function scalarsIn(source: Value | undefined): Scalar[] {
  if (source?.type === "list") return source.items.flatMap(scalarsIn);
  if (source?.type === "mapping") return [...source.entries.values()].flatMap((entry) => scalarsIn(entry.value));
  return source ? [source] : [];
}

/** Older YAML took these words for true and false. */
function adviceOnFlag(source: Value): string {
  const word = scalarsIn(source).find(({ text }) => /^(yes|no|on|off|y|n)$/i.test(text))?.text;
  return word ? `; ${quote(word)} is text, so write ${/^(y|on)/i.test(word)}` : "";
}

function checkValues(step: Omit<StepSpec, "id">, source: Value, report: Report): void {
  const { schema, count, quorum } = step;
  const given = (field: string): Value => entryOf(source, field)?.value as Value;
  const misfit = step.default && misfitOf(schema, step.default, "default");
  if (misfit) {
    const advice = misfit.includes("boolean") ? adviceOnFlag(given("default")) : "";
    report(given("default").at, `the default does not fit the question's schema: ${misfit}${advice}`);
  }
  if (typeof count === "number" && typeof quorum === "number" && quorum > count) {
    refuse(given("quorum"), "quorum", `only ${count} are asked, so give that many at most`, report);
  }
}

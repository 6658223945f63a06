import { list } from "../../fields/collections.ts";
import { template } from "../../fields/expressions.ts";
import { described, type Field, refuse, textOf, type ValueOf } from "../../fields/field.ts";
import { mapping, refusing } from "../../fields/mapping.ts";
import { payload } from "../../fields/payload.ts";
import { choice, decimal, flag, name } from "../../fields/scalars.ts";
import { closed } from "../../fields/uses.ts";

const maxStages = 20;
const maxFields = 200;

const personalForms = ["email", "phone", "card", "iban", "ssn"] as const;
export type PersonalForm = (typeof personalForms)[number];

/** As its names with dots between them. A list is gone through unasked, so `items[*].name` is `items.name`. */
const memberPath: Field<string> = {
  ...name,
  read(value, what, report) {
    const path = name.read(value, what, report)?.replace(/^\$\.|\[\*?]/g, "");
    if (path === undefined || path.split(".").every((each) => /^[^*[\],]*[^\s*[\],_-][^*[\],]*$/.test(each)))
      return path;
    return refuse(value, what, "give a name, or names with dots between them, and several in [ ]", report);
  },
};

/** Left empty, it would bring in every form, which nobody means by that. */
function filled<T>(field: Field<T[]>): Field<T[]> {
  return {
    ...field,
    read: (value, what, report) =>
      value.type === "list" && value.items.length === 0
        ? report(value.at, `${what} is empty; name at least one, or leave it out`)
        : field.read(value, what, report),
    schema: { ...field.schema, minItems: 1 },
  };
}

const redact = mapping(
  {
    fields: described(
      "Members to hide, at any depth, by name or by the end of their path: customer.name.",
      filled(list(memberPath, maxFields)),
    ),
    patterns: described(
      "Forms to hide in any text. With neither this nor `fields`, all of them.",
      filled(list(choice(personalForms), personalForms.length)),
    ),
  },
  { mayBeEmpty: true },
);

/** A share from 0 to 1, which may be written as a percentage. */
const share: Field<number> = {
  ...decimal(0, 1),
  read(value, what, report) {
    const [, digits, percent] = /^(\d+(?:\.\d*)?|\.\d+)\s*(%)?$/.exec(textOf(value)) ?? [];
    const number = Number(percent ? `${digits}e-2` : digits);
    return number <= 1 ? number : refuse(value, what, "give a share such as 0.1 or 10%", report);
  },
  schema: { anyOf: [decimal(0, 1).schema, { type: "string", pattern: "^[\\d.]+ ?%$" }] },
};

const logDefaults = { sample: 1, bodies: false };

const log = mapping(
  {
    sample: described("The share of successful requests that are logged. Every failure is.", share),
    bodies: described("Whether a line has the input and the output, after every `redact`.", flag),
  },
  { defaults: logDefaults },
);

/** One name, so that no file can lead out of the operator's folder. */
const moduleFile = /^\w[\w.-]{0,200}\.[cm]?js$/;

const module: Field<string> = {
  read(value, what, report) {
    const file = textOf(value).replace(/^\.\//, "");
    if (moduleFile.test(file)) return file;
    const advice = "give the name of a file in the bridge's REACH_MIDDLEWARE_DIR, such as tidy.mjs, with no folder";
    return refuse(value, what, advice, report);
  },
  write: (file) => file,
  schema: { type: "string", pattern: moduleFile.source },
};

const stageFields = mapping(
  {
    normalize: described(
      "The new output, over `output`, `status`, `headers` and `input`.",
      closed(["output", "status", "headers", "input"], template),
    ),
    redact: described("Hides personal data in the output, in progress and in errors.", redact),
    log: described("Writes a line for some requests to the bridge's log.", log),
    module: described("Your own code: a file in the bridge's REACH_MIDDLEWARE_DIR.", module),
    options: described("Any JSON value, for the module.", payload),
  },
  {
    some: { of: ["normalize", "redact", "log", "module"], count: "exactly one" },
    together: [["options", "module"]],
    refused: {
      ...refusing(["fields", "patterns"], 'belongs under "redact"; indent it there'),
      ...refusing(["sample", "bodies"], 'belongs under "log"; indent it there'),
    },
  },
);

export type StageSpec = ValueOf<typeof stageFields>;

const needNoSettings = ["redact", "log"];

const stage: Field<StageSpec> = {
  ...stageFields,
  read(value, what, report) {
    const word = textOf(value).toLowerCase();
    if (!needNoSettings.includes(word)) return stageFields.read(value, what, report);
    return word === "log" ? { log: logDefaults } : { redact: {} };
  },
  schema: { anyOf: [stageFields.schema, { enum: needNoSettings }] },
};

export const middleware: Field<StageSpec[]> = list(stage, maxStages);

import { quote, ReachError } from "@agent-reach/protocol";
import type { Schema } from "./operation.ts";

/** It only turns text into a value. The SDK and the mesh check the rest. */
export interface Parameter<Value> {
  description: string;
  schema: Schema;
  required?: true;
  /** A value of a required one, for the message that it is missing. */
  example?: string;
  read(name: string, given: string[]): Value;
}

export type Query = Readonly<Record<string, Parameter<unknown>>>;
export type ValuesOf<Parameters extends Query> = {
  [Name in keyof Parameters]?: ReturnType<Parameters[Name]["read"]>;
} & {
  [Name in keyof Parameters as Parameters[Name] extends { required: true } ? Name : never]: ReturnType<
    Parameters[Name]["read"]
  >;
};

/** They name the caller, on every route. */
const ofCaller = ["namespace", "identity"];

/** A misspelt filter is refused: ignored, it would give what looks like its answer. */
export function readQuery(url: string, parameters: Query): Record<string, unknown> {
  const given = new URL(url).searchParams;
  const values: Record<string, unknown> = {};
  for (const name of new Set(given.keys())) {
    if (ofCaller.includes(name)) continue;
    const parameter = Object.hasOwn(parameters, name) ? parameters[name] : undefined;
    if (!parameter) {
      const known = [...Object.keys(parameters), ...ofCaller].join(", ");
      throw new ReachError("INVALID_ARGUMENT", `this route has no parameter ${quote(name)}; it has ${known}`);
    }
    values[name] = parameter.read(name, given.getAll(name));
  }
  for (const [name, { required, example = "" }] of Object.entries(parameters)) {
    if (!required || given.has(name)) continue;
    const advice = `give it as in ?${new URLSearchParams({ [name]: example })}`;
    throw new ReachError("INVALID_ARGUMENT", `the parameter "${name}" is missing; ${advice}`);
  }
  return values;
}

export function required<Value>(parameter: Parameter<Value>, example: string): Parameter<Value> & { required: true } {
  return { ...parameter, required: true, example };
}

function misfit(name: string, given: string, expected: string): ReachError {
  return new ReachError("INVALID_ARGUMENT", `the parameter "${name}" is ${quote(given)}; give ${expected}`);
}

/** `parse` gives undefined for text that is not what is `expected`. */
function single<Value>(
  description: string,
  schema: Schema,
  expected: string,
  parse: (given: string) => Value | undefined,
): Parameter<Value> {
  return {
    description,
    schema,
    read(name, [given = "", ...more]) {
      if (more.length > 0)
        throw new ReachError("INVALID_ARGUMENT", `the parameter "${name}" is repeated; give it once`);
      const value = parse(given);
      if (value === undefined) throw misfit(name, given, expected);
      return value;
    },
  };
}

export function text<Value extends string = string>(
  description: string,
  schema: Schema = { type: "string" },
): Parameter<Value> {
  return single(description, schema, "text", (given) => given as Value);
}

export function texts<Value extends string = string>(description: string, items: Schema): Parameter<Value[]> {
  return { description, schema: { type: "array", items }, read: (_, given) => given as Value[] };
}

export function count(description: string, minimum: number, maximum: number): Parameter<number> {
  return single(
    description,
    { type: "integer", minimum, maximum },
    `a whole number from ${minimum} to ${maximum}`,
    (given) =>
      /^\d+$/.test(given) && Number(given) >= minimum && Number(given) <= maximum ? Number(given) : undefined,
  );
}

export function flag(description: string): Parameter<boolean> {
  return single(description, { type: "boolean" }, "true or false", (given) =>
    /^(true|false)$/i.test(given) ? given.toLowerCase() === "true" : undefined,
  );
}

/** With no zone it would be read in the gateway's. */
const zonedTime = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/i;

export function time(description: string): Parameter<Date> {
  const expected = "a time with its zone, such as 2030-01-31T09:00:00Z";
  return single(description, { type: "string", format: "date-time" }, expected, (given) => {
    // A "+" that is typed into a query stands for a space.
    const written = given.replace(/ (?=\d\d:\d\d$)/, "+");
    return zonedTime.test(written) && !Number.isNaN(Date.parse(written)) ? new Date(written) : undefined;
  });
}

export const labels: Parameter<Record<string, string>> = {
  description: "NAME=VALUE. All of them must match.",
  schema: { type: "array", items: { type: "string", pattern: "^[^=]+=" } },
  read: (name, given) =>
    Object.fromEntries(
      given.map((pair) => {
        const at = pair.indexOf("=");
        if (at < 1) throw misfit(name, pair, "NAME=VALUE");
        return [pair.slice(0, at), pair.slice(at + 1)];
      }),
    ),
};

export const paging = {
  limit: count("The most on one page.", 1, 1_000),
  page: text("The `next` of the page before."),
};

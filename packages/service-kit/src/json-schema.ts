import { messageOf, ReachError } from "@agent-reach/protocol";
import { Ajv, type ErrorObject, type Options } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";

/** Gives what is wrong with a value, naming the field from `root` down, or undefined if nothing is. */
export type SchemaCheck = (value: unknown, root: string) => string | undefined;

const maxProblemLength = 1000;

// Users' schemas carry keywords and formats of their own, and may share an `$id`.
const options: Options = { strict: false, logger: false, addUsedSchema: false, ownProperties: true };
const dialects = new Map<typeof Ajv | typeof Ajv2020, Ajv | Ajv2020>();

function compilerFor(schema: { $schema?: unknown } | null): Ajv | Ajv2020 {
  const Dialect = String(schema?.$schema).includes("draft-07") ? Ajv : Ajv2020;
  const compiler = dialects.get(Dialect) ?? formats.default(new Dialect(options));
  dialects.set(Dialect, compiler);
  return compiler;
}

/** Throws `INVALID_ARGUMENT` if the text is not a JSON Schema. `what` names it in that message. */
export function compileSchema(what: string, json: string): SchemaCheck {
  try {
    const schema = JSON.parse(json);
    if (schema?.$async) throw new Error("$async is not supported");
    const compiler = compilerFor(schema);
    const validate = compiler.compile(schema);
    // The compiler would otherwise keep every schema that it ever saw.
    if (typeof schema === "object") compiler.removeSchema(schema);
    return (value, root) => {
      try {
        return validate(value) ? undefined : describe(validate.errors?.at(-1), root).slice(0, maxProblemLength);
      } catch (error) {
        // A schema that refers to itself without descending compiles, and then overflows the stack.
        return `${root} cannot be checked, since the schema fails on it: ${messageOf(error)}`;
      }
    };
  } catch (error) {
    throw new ReachError("INVALID_ARGUMENT", `${what} is not a usable JSON Schema: ${messageOf(error)}`);
  }
}

function describe(error: ErrorObject | undefined, root: string): string {
  if (!error) return `${root} does not fit`;
  const steps = error.instancePath.split("/").slice(1);
  const path = root + steps.map((step) => pathStep(step.replaceAll("~1", "/").replaceAll("~0", "~"))).join("");
  const { missingProperty, additionalProperty, allowedValues } = error.params;
  if (missingProperty !== undefined) return `${path}${pathStep(missingProperty)} is required`;
  if (additionalProperty !== undefined) return `${path}${pathStep(additionalProperty)} is not allowed`;
  if (allowedValues !== undefined) return `${path} must be one of ${JSON.stringify(allowedValues)}`;
  return `${path} ${error.message}`;
}

function pathStep(key: string): string {
  if (/^\d+$/.test(key)) return `[${key}]`;
  return /^[\p{L}_][\p{L}\p{N}_]*$/u.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
}

import { createRequire } from "node:module";
import type { _, Ajv, AnySchemaObject, ErrorObject, Options, ValidateFunction } from "ajv";
import type { FormatsPlugin } from "ajv-formats";
import { messageOf, ReachError } from "./errors.ts";
import { pointerKeys } from "./json-pointer.ts";
import { quote } from "./names.ts";
import { meter, withinEffort } from "./schema-effort.ts";
import { compilePattern } from "./schema-pattern.ts";

/** Gives what is wrong with a value, naming the field from `root` down, or undefined if nothing is. */
export type SchemaCheck = (value: unknown, root: string) => string | undefined;

const maxProblemLength = 1000;

// Users' schemas carry keywords and formats of their own.
const options: Options = {
  strict: false,
  logger: false,
  ownProperties: true,
  // Or a large definition would be compiled again at each place that names it.
  inlineRefs: 8,
  code: { regExp: Object.assign((source: string) => compilePattern(source), { code: "compilePattern" }) },
};

/** Ajv is slow to load, and most programs that use the SDK never need it. */
const load = (module: string): unknown => createRequire(import.meta.url)(module);

const dialects: [RegExp, module: string][] = [
  [/2020-12/, "ajv/dist/2020.js"],
  [/2019-09/, "ajv/dist/2019.js"],
  [/draft-0[67]/, "ajv"],
];
const metaCheckers = new Map<typeof Ajv, Ajv>();

function compile(given: AnySchemaObject | boolean | null): ValidateFunction {
  if (given === null) throw new Error("it is null; give an object, true or false");
  // The dialect's address has many spellings, so it only chooses the compiler.
  const { $schema = "2020-12", ...keywords } = typeof given === "object" ? given : {};
  const schema = typeof given === "object" && !Array.isArray(given) ? keywords : given;
  const module = dialects.find(([name]) => name.test($schema))?.[1];
  if (!module) throw new Error(`its $schema is ${quote(String($schema))}; use draft 2020-12, 2019-09, 07 or 06`);
  if (keywords.$async) throw new Error("$async is not supported");
  const Dialect = load(module) as typeof Ajv & { _: typeof _ };
  const metaChecker = metaCheckers.get(Dialect) ?? new Dialect({ strict: false, logger: false });
  metaCheckers.set(Dialect, metaChecker);
  metaChecker.validateSchema(schema, true);
  // A compiler of its own, so that no schema's `$id` can touch another's.
  const compiler = meter(new Dialect({ ...options, meta: false, validateSchema: false }), Dialect._);
  return (load("ajv-formats") as FormatsPlugin)(compiler).compile(schema);
}

/** Throws `INVALID_ARGUMENT` if the text is not a JSON Schema. `what` names it in that message. */
export function compileSchema(what: string, json: string): SchemaCheck {
  try {
    const validate = compile(JSON.parse(json));
    return (value, root) => {
      try {
        if (withinEffort(validate, value)) return undefined;
        return describe(validate.errors?.at(-1), root).slice(0, maxProblemLength);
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
  const path = root + pointerKeys(error.instancePath).map(pathStep).join("");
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

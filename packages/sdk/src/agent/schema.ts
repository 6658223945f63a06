import { messageOf, ReachError } from "@agent-reach/protocol";
import type { JsonSchema } from "../registry/capabilities.ts";
import { loosen } from "./zod-card.ts";

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Verdict<Output> = { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };
type Converter = (options: { target: "draft-2020-12"; libraryOptions?: Record<string, unknown> }) => object;

/** A Zod schema, or any other that follows the Standard Schema interface. */
export interface StandardSchema<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Verdict<Output> | Promise<Verdict<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
    readonly jsonSchema?: { readonly input: Converter; readonly output: Converter } | undefined;
  };
}

export type Schema = StandardSchema | JsonSchema;
export type Side = "input" | "output";

export function isStandard(schema: unknown): schema is StandardSchema {
  return typeof (schema as StandardSchema | undefined)?.["~standard"]?.validate === "function";
}

/** What goes on the card: the values that travel, which is before an input's transforms and after an output's. */
export function jsonSchemaOf(what: string, schema: Schema | undefined, side: Side): unknown {
  if (!isStandard(schema)) {
    checkIsSchema(what, schema);
    return schema;
  }
  try {
    // What JSON Schema cannot say is left open on the card, since the schema itself checks it in the agent.
    return schema["~standard"].jsonSchema?.[side]({
      target: "draft-2020-12",
      libraryOptions: { unrepresentable: "any", override: loosen },
    });
  } catch (error) {
    throw new ReachError("INVALID_ARGUMENT", `${what} cannot be written as a JSON Schema: ${messageOf(error)}`);
  }
}

/** One of these stands at the top of any JSON Schema that is written in earnest. */
const leadingKeyword = /^(\$.*|type|properties|required|items|enum|const|(any|one|all)Of|not|if|pattern|description)$/;

/** JSON Schema ignores what it does not know, so a mere list of fields would register and then check nothing. */
function checkIsSchema(what: string, schema: JsonSchema | undefined): void {
  const entries = Object.entries(schema ?? {});
  const isShape = entries.some(([, value]) => isStandard(value));
  if (isShape || (entries.length > 0 && !entries.some(([keyword]) => leadingKeyword.test(keyword)))) {
    const advice = isShape
      ? "wrap it in z.object(...)"
      : 'give it a "type", as in { type: "object", properties: { ... } }';
    throw new ReachError("INVALID_ARGUMENT", `${what} looks like a list of fields, not a schema; ${advice}`);
  }
}

const maxIssuesShown = 5;

/** Gives the value with the schema's defaults and transforms, or the error that names its bad fields. */
export async function applySchema(
  schema: StandardSchema,
  value: unknown,
  side: Side,
  what: string = side,
): Promise<{ value: unknown } | ReachError> {
  const verdict = await schema["~standard"].validate(value);
  if (!verdict.issues) return verdict;
  const faults = verdict.issues.slice(0, maxIssuesShown).map((issue) => `${pathOf(what, issue)}: ${issue.message}`);
  const reason = side === "input" ? "INVALID_INPUT" : "INVALID_OUTPUT";
  return new ReachError(reason, `the ${what} does not fit its schema: ${faults.join("; ")}`);
}

function pathOf(root: string, { path = [] }: Issue): string {
  const keys = path.map((step) => (typeof step === "object" ? step.key : step));
  return root + keys.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("");
}

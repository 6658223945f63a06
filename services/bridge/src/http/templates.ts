import { fromJson, render, type Scope } from "@agent-reach/config/expressions";
import { isMap } from "@agent-reach/config/http";
import { ReachError } from "@agent-reach/protocol";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import type { Call, CallingTask } from "./contract.ts";
import type { Named } from "./escaping.ts";
import { invalidInput } from "./failure.ts";

export interface InputSchema {
  properties?: Record<string, InputSchema | undefined>;
  required?: unknown;
}

/** An expression that names a field of the input and no more, in a template's JSON text. */
const plainField = /\$\{\{\s*input((?:\.[a-z_]\w*)+)\s*\}\}/gi;

function isOptional(schema: InputSchema | undefined, [field = "", ...below]: readonly string[]): boolean {
  const declared = schema?.properties && Object.hasOwn(schema.properties, field) ? schema.properties[field] : undefined;
  if (declared === undefined) return false;
  return !(Array.isArray(schema?.required) && schema.required.includes(field)) || isOptional(declared, below);
}

/** What an expression sees as `task`. */
export function factsOf({ id, requestId, traceId, caller, labels }: CallingTask): object {
  return { id, requestId, traceId, caller, labels };
}

/** The values of an action's templates in one call. What is absent is undefined. */
export class Templates {
  readonly input: JsonText;
  readonly #schema: InputSchema | undefined;
  readonly #scope: Scope;

  constructor({ input, task, scope }: Call, schema: InputSchema | undefined) {
    let parsed: unknown;
    this.input = input;
    this.#schema = schema;
    this.#scope = {
      ...scope,
      task: factsOf(task),
      // An input that is only passed on is never parsed.
      get input(): unknown {
        parsed ??= fromJson(input.text, input.attachments);
        return parsed;
      },
    };
  }

  inputField(name: string): unknown {
    const { input } = this.#scope;
    return isMap(input) && Object.hasOwn(input, name) ? input[name] : undefined;
  }

  /** A missing field is a mistake unless the template or the schema says that it may be missing: it may be a filter. */
  value(template: string, what: string, escaped?: (text: string) => string): unknown {
    const lenient = template.replace(plainField, (whole, path: string) =>
      isOptional(this.#schema, path.slice(1).split(".")) ? whole.replaceAll(".", ".?") : whole,
    );
    try {
      return render(lenient, this.#scope, { keepsAbsent: true, escaped });
    } catch (error) {
      if (!(error instanceof ReachError)) throw error;
      const advice = error.message.includes("there is no field") ? "; if it is optional, write input.?field" : "";
      throw invalidInput(`in ${what}, ${error.message}${advice}`);
    }
  }

  named(templates: Readonly<Record<string, string>> | undefined, what: string): Named {
    return Object.entries(templates ?? {}).map(([name, template]) => [name, this.value(template, what)]);
  }
}

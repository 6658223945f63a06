import { compileSchema, type SchemaCheck } from "@agent-reach/protocol";

/** Compiling holds the event loop. It is rationed by size and not by time, so that a replay agrees. */
const maxCompiledLength = 128 * 1024;
/** What the smallest schema costs, as a length. */
const leastLength = 1024;

const reference = /"\$(?:ref|dynamicRef|recursiveRef)"/;
/** The router checks the whole input in any case. */
const unchecked: SchemaCheck = () => undefined;

/** Compiles the parts of schemas that one plan has written values for. */
export class PartChecks {
  readonly #byText = new Map<string, SchemaCheck>();
  #left = maxCompiledLength;

  /** `part` is what stands at the JSON Pointer within the root. */
  of({ $schema, ...root }: Record<string, unknown>, pointer: string, part: unknown): SchemaCheck {
    if (this.#left < 0) return unchecked;
    if (pointer === "") return this.#compiled(JSON.stringify({ $schema, ...root }));
    const alone = JSON.stringify({ $schema, allOf: [part] });
    if (!reference.test(alone)) return this.#compiled(alone);
    // The root is a resource of its own within it, so that its references still lead where they did.
    const $id = "https://plan.invalid/schema";
    const definitions = { root: { ...root, $id } };
    return this.#compiled(JSON.stringify({ $schema, definitions, allOf: [{ $ref: `${$id}#${pointer}` }] }));
  }

  #compiled(json: string): SchemaCheck {
    let check = this.#byText.get(json);
    if (check) return check;
    this.#left -= leastLength + json.length;
    try {
      check = this.#left < 0 ? unchecked : compileSchema("it", json);
    } catch {
      // As when its references go by its own `$id`.
      check = unchecked;
    }
    this.#byText.set(json, check);
    return check;
  }
}

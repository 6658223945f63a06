import { maxJsonDepth } from "@agent-reach/protocol";
import { type ASTNode, Optional } from "@marcbachmann/cel-js";
import type { Meter } from "./cost.ts";
import { Fault, type Operand } from "./fault.ts";
import { call, typeNames } from "./functions.ts";
import { numberFrom, preview } from "./json.ts";
import { calculate, narrowed, numericOf } from "./numbers.ts";
import { keyFrom, operate } from "./operators.ts";
import { type Access, type Comprehension, isAccess, macroOf } from "./syntax.ts";
import { textOf } from "./text.ts";
import { isMap, kindOf, type Members, memberOf, type Scope } from "./values.ts";

/** The variables that macros bind, innermost first. */
type Bound = { name: string; value: unknown; outer: Bound } | undefined;

/** Throwing and catching, beside a node's own work. */
const passedFaultCost = 200;

const isExotic = (value: unknown): boolean => ["timestamp", "duration", "optional"].includes(kindOf(value));

/** Evaluates checked trees over one scope, and charges for every node. */
export class Interpreter {
  readonly #scope: Scope;
  readonly #meter: Meter;
  readonly #absent: null | undefined;
  /** Whether a list or a map was given a value that JSON lacks. If not, a result needs no walk, however large it is. */
  #nestedExotic = false;

  constructor(scope: Scope, meter: Meter, keepsAbsent = false) {
    this.#absent = keepsAbsent ? undefined : null;
    this.#scope = scope;
    this.#meter = meter;
  }

  /** Times become text, and an optional becomes its value, or else null unless what is absent is kept so. */
  resultOf(tree: ASTNode): unknown {
    return this.#plain(this.#run(tree, undefined));
  }

  #plain(value: unknown, depth = 0): unknown {
    this.#meter.spend(1);
    if (value instanceof Optional) return value.hasValue() ? this.#plain(value.value(), depth) : this.#absent;
    if (isExotic(value)) return textOf(value, this.#meter);
    if (!this.#nestedExotic) return value;
    if (depth > maxJsonDepth) throw new Fault(`the result nests deeper than the limit of ${maxJsonDepth} levels`);
    if (Array.isArray(value)) return value.map((item) => this.#plain(item, depth + 1));
    if (!isMap(value)) return value;
    return Object.fromEntries(this.#meter.keysOf(value).map((key) => [key, this.#plain(value[key], depth + 1)]));
  }

  #member(node: ASTNode, bound: Bound): unknown {
    const value = this.#run(node, bound);
    this.#nestedExotic ||= isExotic(value);
    return value;
  }

  #run(node: ASTNode, bound: Bound): unknown {
    this.#meter.spend(1);
    switch (node.op) {
      case "value":
        return literalOf(node);
      case "id":
        return this.#variable(node.args, bound);
      case ".":
      case ".?":
      case "[]":
      case "[?]":
        return this.#access(node, bound);
      case "list":
        return node.args.map((item) => this.#member(item, bound));
      case "map":
        this.#meter.spend(4 * node.args.length);
        return Object.fromEntries(node.args.map(([key, value]) => [this.#key(key, bound), this.#member(value, bound)]));
      case "?:":
        return this.#run(node.args[this.#test(node.args[0], bound) ? 1 : 2], bound);
      case "||":
      case "&&":
        return this.#seek(node.op === "||", node.args, (side) => this.#test(side, bound));
      case "!_":
        return !this.#test(node.args, bound);
      case "-_":
        return this.#apply([node.args], bound, ([value]) => {
          if (kindOf(value) === "number") return calculate("-", 0, numericOf(value));
          throw new Fault('"-" takes a number');
        });
      case "call":
      case "rcall":
        return this.#call(node, bound);
      default:
        return this.#apply(node.args, bound, ([a, b]) => operate(node.op, a, b, this.#meter));
    }
  }

  /** Evaluates the operands, and names them in a fault of the operation itself. */
  #apply<T>(nodes: readonly ASTNode[], bound: Bound, operation: (values: unknown[]) => T): T {
    const values = nodes.map((node) => this.#run(node, bound));
    try {
      return operation(values);
    } catch (error) {
      if (error instanceof Fault) error.operands ??= nodes.map((node, index): Operand => [node, values[index]]);
      throw error;
    }
  }

  #variable(name: string, bound: Bound): unknown {
    for (let each = bound; each; each = each.outer) if (each.name === name) return each.value;
    const value = Object.hasOwn(this.#scope, name) ? this.#scope[name] : undefined;
    if (value !== undefined) return value;
    if (typeNames.includes(name)) return name;
    throw new Fault(`there is no variable "${name}" here`);
  }

  #test(node: ASTNode, bound: Bound): boolean {
    const value = this.#run(node, bound);
    if (typeof value === "boolean") return value;
    throw new Fault("a condition must be true or false", [[node, value]]);
  }

  #key(node: ASTNode, bound: Bound): string {
    return this.#apply([node], bound, ([key]) => {
      if (typeof key === "string" || kindOf(key) === "number") return textOf(key, this.#meter);
      throw new Fault("a key must be a string or a number");
    });
  }

  #keyOf({ args: [, key] }: Access, bound: Bound): unknown {
    return typeof key === "string" ? key : keyFrom(this.#run(key, bound), this.#meter);
  }

  #access(node: Access, bound: Bound): unknown {
    const holder = this.#run(node.args[0], bound);
    const key = this.#keyOf(node, bound);
    if (holder instanceof Optional) return Optional.of(memberOf(holder.orValue(null), key));
    const value = memberOf(holder, key);
    if (node.op === ".?" || node.op === "[?]") return Optional.of(value);
    if (value !== undefined) return value;
    const shown = typeof key === "object" && key !== null ? `named by a ${kindOf(key)}` : preview(key);
    const isSize = (key === "length" || key === "size") && (Array.isArray(holder) || typeof holder === "string");
    const advice = isSize ? "; for its length, write .size()" : "";
    const problem = `there is no ${typeof key === "number" ? "item" : "field"} ${shown}${advice}`;
    throw new Fault(problem, [[node.args[0], holder]]);
  }

  /** Undefined if anything on the path is missing. */
  #reach(node: ASTNode, bound: Bound): unknown {
    if (!isAccess(node)) return this.#run(node, bound);
    this.#meter.spend(1);
    return memberOf(this.#reach(node.args[0], bound), this.#keyOf(node, bound));
  }

  /** As in CEL, a member that settles the answer makes up for the faults of the others, whatever their order. */
  #seek<T>(wanted: boolean, members: readonly T[], test: (member: T) => boolean): boolean {
    let fault: Fault | undefined;
    for (const member of members) {
      try {
        if (test(member) === wanted) return wanted;
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        this.#meter.spend(passedFaultCost);
        fault ??= error;
      }
    }
    if (fault) throw fault;
    return !wanted;
  }

  #call(node: ASTNode & { op: "call" | "rcall" }, bound: Bound): unknown {
    const macro = macroOf(node);
    if (!macro) {
      const operands = node.op === "call" ? node.args[1] : [node.args[1], ...node.args[2]];
      return this.#apply(operands, bound, (values) => call(node.args[0], node.op === "rcall", values, this.#meter));
    }
    switch (macro.type) {
      case "has":
        return this.#reach(macro.path, bound) !== undefined;
      case "orValue": {
        const value = this.#run(macro.optional, bound);
        return (value instanceof Optional ? value.orValue(null) : value) ?? this.#run(macro.otherwise, bound);
      }
      case "bind":
        return this.#run(macro.body, { name: macro.variable, value: this.#run(macro.value, bound), outer: bound });
      default:
        return this.#comprehend(macro, bound);
    }
  }

  #comprehend({ type, range, variable, test, result }: Comprehension, outer: Bound): unknown {
    const items = this.#apply([range], outer, ([value]) => {
      if (Array.isArray(value)) return value as unknown[];
      if (isMap(value)) return this.#meter.keysOf(value as Members);
      throw new Fault(`${type}() goes over a list or a map`);
    });
    const at = (value: unknown): Bound => ({ name: variable, value, outer });
    const passes = (item: unknown): boolean => this.#test(test as ASTNode, at(item));
    if (type === "all" || type === "exists") return this.#seek(type === "exists", items, passes);
    const kept = test ? items.filter(passes) : items;
    if (type === "exists_one") return kept.length === 1;
    return result ? kept.map((item) => this.#member(result, at(item))) : kept;
  }
}

function literalOf({ args: value, input, start, end }: ASTNode & { op: "value" }): unknown {
  if (typeof value === "bigint") return narrowed(value);
  if (typeof value !== "number") return value;
  const written = input.slice(start, end);
  return /^(0|[1-9]\d*)\.\d+$/.test(written) ? numberFrom(written) : narrowed(value);
}

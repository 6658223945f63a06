import { maxJsonDepth } from "@agent-reach/protocol";
import type { BinaryOperator } from "@marcbachmann/cel-js";
import type { Meter } from "./cost.ts";
import { Fault } from "./fault.ts";
import { standard } from "./library.ts";
import { calculate, type Numeric, numericOf } from "./numbers.ts";
import { isMap, kindOf, type Members, memberOf } from "./values.ts";

const isTime = (value: unknown): boolean => kindOf(value) === "timestamp" || kindOf(value) === "duration";
/** Arithmetic on bigints and on times, beside that on doubles. */
const slowArithmeticCost = 10;

export function operate(operator: BinaryOperator, a: unknown, b: unknown, meter: Meter): unknown {
  if (typeof a === "object" || typeof b === "object" || typeof a === "bigint" || typeof b === "bigint") {
    meter.spend(slowArithmeticCost);
  }
  switch (operator) {
    case "==":
      return equal(a, b, meter, 0);
    case "!=":
      return !equal(a, b, meter, 0);
    case "in":
      if (Array.isArray(b)) return b.some((item) => equal(a, item, meter, 0));
      if (isMap(b)) return memberOf(b, keyFrom(a, meter)) !== undefined;
      throw new Fault('"in" looks in a list or a map; for text, use text.contains(part)');
    case "<":
      return order(operator, a, b, meter) < 0;
    case "<=":
      return order(operator, a, b, meter) <= 0;
    case ">":
      return order(operator, a, b, meter) > 0;
    case ">=":
      return order(operator, a, b, meter) >= 0;
    default:
      if (kindOf(a) === "number" && kindOf(b) === "number") return calculate(operator, numericOf(a), numericOf(b));
      if (isTime(a) && isTime(b)) return standard(`a ${operator} b`, [a, b]);
      if (operator === "+") return joined(a, b, meter);
      throw new Fault(`"${operator}" takes two numbers`);
  }
}

/** As `memberOf` takes it. Looking up a long key costs its length. */
export function keyFrom(value: unknown, meter: Meter): unknown {
  if (typeof value === "string") meter.spendOnText(value.length);
  return kindOf(value) === "number" ? numericOf(value) : value;
}

function joined(a: unknown, b: unknown, meter: Meter): unknown {
  if (typeof a === "string" && typeof b === "string") {
    meter.spendOnText(a.length + b.length);
    return a + b;
  }
  if (Array.isArray(a) && Array.isArray(b)) {
    meter.spend(a.length + b.length);
    return a.concat(b);
  }
  throw new Fault('"+" takes two numbers, two strings or two lists; convert one with string() or double()');
}

function order(operator: string, a: unknown, b: unknown, meter: Meter): number {
  const kind = kindOf(a);
  if (kind === kindOf(b)) {
    if (kind === "number") return sign(numericOf(a), numericOf(b));
    if (isTime(a)) return sign(Number(a), Number(b));
    if (typeof a === "string") {
      meter.spendOnText(Math.min(a.length, (b as string).length));
      return sign(a, b as string);
    }
  }
  throw new Fault(`"${operator}" compares two numbers, two strings or two times`);
}

const sign = <T extends Numeric | string>(a: T, b: T): number => Number(a > b) - Number(a < b);

/** Values of different types are unequal, and an attachment equals itself alone. */
function equal(a: unknown, b: unknown, meter: Meter, depth: number): boolean {
  meter.spend(1);
  if (typeof a === "string" && typeof b === "string" && a.length === b.length) meter.spendOnText(a.length);
  const kind = kindOf(a);
  if (kind !== kindOf(b)) return false;
  if (kind === "number" || isTime(a)) return order("==", a, b, meter) === 0;
  if (kind !== "list" && kind !== "map") return kind === "null" || a === b;
  // No short cut for one object on both sides: a replay may have two, and must cost the same.
  if (depth > maxJsonDepth) throw new Fault(`the values nest deeper than the limit of ${maxJsonDepth} levels`);
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => equal(item, b[index], meter, depth + 1));
  }
  const keys = meter.keysOf(a as Members);
  return (
    keys.length === meter.keysOf(b as Members).length &&
    keys.every((key) => memberOf(b, key) !== undefined && equal(memberOf(a, key), memberOf(b, key), meter, depth + 1))
  );
}

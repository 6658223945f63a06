// JSON has one type of number, and whether a price arrives as 10 or 10.0 is chance. So, unlike in plain CEL, whole
// numbers and fractions mix freely, and "/" never drops a remainder. Whole numbers stay exact at any usable size.
import { Fault } from "./fault.ts";
import { Digits } from "./values.ts";

/** A bigint only where a double would not be exact. */
export type Numeric = number | bigint;
export type Arithmetic = "+" | "-" | "*" | "/" | "%";

/** The work on a bigint grows with its length. */
const maxDigits = 100;
const tooLarge = 10n ** BigInt(maxDigits);

export function numericOf(value: unknown): Numeric {
  if (!(value instanceof Digits)) return value as Numeric;
  if (value.text.length > maxDigits + 1) throw new Fault(`a number of over ${maxDigits} digits can only be handed on`);
  return /^-?\d+$/.test(value.text) ? narrowed(BigInt(value.text)) : Number(value.text);
}

export function narrowed(number: Numeric): Numeric {
  if (typeof number === "number") {
    if (Number.isFinite(number)) return number;
  } else if (number < tooLarge && number > -tooLarge) {
    return Number.isSafeInteger(Number(number)) ? Number(number) : number;
  }
  throw new Fault("the result is too large, or is not a number");
}

export const isWhole = (number: Numeric): boolean => typeof number === "bigint" || Number.isSafeInteger(number);

const operations: Record<Arithmetic, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "%": (a, b) => a % b,
};

export function calculate(operator: Arithmetic, a: Numeric, b: Numeric): Numeric {
  if (b === 0 && (operator === "/" || operator === "%")) throw new Fault("it divides by zero");
  const rough = operations[operator](Number(a), Number(b));
  const small = typeof a === "number" && typeof b === "number" && Math.abs(rough) <= Number.MAX_SAFE_INTEGER;
  if (small || !isWhole(a) || !isWhole(b) || (operator === "/" && BigInt(a) % BigInt(b) !== 0n)) return narrowed(rough);
  // JavaScript's operators are the same for bigints.
  const exactly = operations[operator] as unknown as (a: bigint, b: bigint) => bigint;
  return narrowed(exactly(BigInt(a), BigInt(b)));
}

import { expect, test } from "vitest";
import { collectLabel, parseDuration, parseFraction, parseTimeout, someOf, wholeNumber } from "./flag-values.ts";

test.each([
  ["0", 0],
  ["250ms", 250],
  ["1.5s", 1500],
  ["2m", 120_000],
  ["2min", 120_000],
  ["1h", 3_600_000],
  ["7d", 604_800_000],
])("the duration %s is %i ms", (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

test.each(["5", "", "s", "-1s", "5 seconds", "1e3s", "1,5s"])("the duration %j is refused", (text) => {
  expect(() => parseDuration(text)).toThrow("a number and a unit");
});

test("durations have bounds", () => {
  expect(() => parseDuration("3651d")).toThrow("3650d");
  expect(() => parseTimeout("0s")).toThrow("at least 1ms");
});

test("a whole number must be within its range", () => {
  expect(wholeNumber(1, 10)("10")).toBe(10);
  for (const text of ["0", "11", "1.5", "", "0x2"]) expect(() => wholeNumber(1, 10)(text)).toThrow("from 1 to 10");
});

test("labels gather, and a value may hold an equals sign", () => {
  expect(collectLabel("订单=a=b", collectLabel("k="))).toEqual({ k: "", 订单: "a=b" });
  expect(Object.keys(collectLabel("__proto__=x"))).toEqual(["__proto__"]);
  expect(() => collectLabel("=v")).toThrow("key=value");
  expect(() => collectLabel("k=2", { k: "1" })).toThrow("twice");
});

test("choices come repeated or with commas", () => {
  const parse = someOf(["a", "b", "c"]);
  expect(parse("b, c", parse("a"))).toEqual(["a", "b", "c"]);
  expect(() => parse("a,d")).toThrow("choose from a, b, c");
});

test("a fraction is from 0 to 1, and text that only JavaScript would read as one is refused", () => {
  expect(["0", "1", "1.0", ".5", " 0.9 ", "1e-05"].map(parseFraction)).toEqual([0, 1, 1, 0.5, 0.9, 0.00001]);
  for (const text of ["", "1.1", "-0.1", "90%", "0,9", "0x1", "NaN"]) {
    expect(() => parseFraction(text), text).toThrow("from 0 to 1");
  }
});

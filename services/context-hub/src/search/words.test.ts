import { textOfJson, wordsOf } from "@agent-reach/service-kit/words";
import fc from "fast-check";
import { expect, test } from "vitest";
import { maxQueryWords, queryWordsOf } from "./query-words.ts";

test.each([
  ["Shipping DELAYS, shipped_late", "ship delay ship late"],
  ["Café cafe\u0301 ＣＡＦＥ Straße Łódź İstanbul", "cafe cafe cafe strass lodz istanbul"],
  ["co\u00adoperate zero\u200bwidth Acme™", "cooper zero width acm"],
  ["$4,200.50 ４，２００ 100.0 3.5mm 64MB 1,2,3 end.Next", "4200.5 4200 100 3.5 mm 64 mb 1 2 3 end next"],
  ["Q3 v1.2.30 18446744073709551617", "q3 v 1.2.30 18446744073709551617"],
  ["用GPT4写报告，共100，200元", "用 gpt4 写报 报告 告 共 100 200 元"],
  ["𠮷野家 한국어 ｶﾞｽ 😀", "𠮷野 野家 家 한국 국어 어 ガス ス 😀"],
  ["'a' & !b:* \\ % \0 \ud800", "a b"],
])("%j has the words %j", (text, words) => {
  expect(wordsOf(text).join(" ")).toBe(words);
});

test("plain ASCII is split as it is beside other text", () => {
  const texts = fc.string({ unit: fc.constantFrom(..."aZ019.,- _") });
  fc.assert(
    fc.property(texts, (text) => void expect(wordsOf(`${text} é`)).toEqual([...wordsOf(text), "e"])),
    { seed: 1, numRuns: 2000 },
  );
});

test("no word needs an escape in a tsvector", () => {
  const words = wordsOf(Array.from({ length: 0x20000 }, (_, code) => String.fromCodePoint(code)).join("a"));
  expect(words.length).toBeGreaterThan(10_000);
  expect(words.filter((word) => !/^[^'\\\s\0\p{Cs}]{1,100}$/u.test(word))).toEqual([]);
});

test("JSON gives its keys, strings and numbers, and none of its syntax", () => {
  const json = String.raw`{"a":"one\ntwo \u62a5\u4ef7 \"x\\","a":[4,200,true,null,18446744073709551617]}`;
  expect(wordsOf(textOfJson(json)).join(" ")).toBe("a one two 报价 价 x a 4 200 18446744073709551617");
});

test.each(['{"a":"cut short', '{"a":"cut short\\', '{"a":"cut short\\u62'])("%j gives what it has", (start) => {
  expect(wordsOf(textOfJson(start))).toEqual(["a", "cut", "short"]);
});

test.each([
  ["What is the cheapest offer? The OFFERS!", "cheapest offer"],
  ["to be or", "to be or"],
  ["哪个公司的报价最便宜？", "公司 报价 便宜"],
  ["猫 是", "猫*"],
  ["&|!", ""],
])("the query %j looks for %j", (query, words) => {
  const shown = queryWordsOf(query).map(({ terms, prefix }) => terms.join("+") + (prefix ? "*" : ""));
  expect(shown.join(" ")).toBe(words);
});

test("a long query counts by its first words", () => {
  const numbers = Array.from({ length: 100 }, (_, n) => `${n}`);
  expect(queryWordsOf(numbers.join(" ")).flatMap(({ terms }) => terms)).toEqual(numbers.slice(0, maxQueryWords));
});

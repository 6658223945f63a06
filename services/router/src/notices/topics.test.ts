import { compileTopicPattern } from "@agent-reach/protocol";
import { expect, test } from "vitest";
import { checkTopic } from "./topics.ts";

const topics = ["a", "a.b", "a.c", "a.b.c", "x.b", "ab", "翻译.完成", "a.>"];

test.each([
  ["a", ["a"]],
  ["*", ["a", "ab"]],
  ["a.*", ["a.b", "a.c", "a.>"]],
  ["*.b", ["a.b", "x.b"]],
  ["a.**", ["a.b", "a.c", "a.b.c", "a.>"]],
  ["*.b.**", ["a.b.c"]],
  ["**", topics],
  ["翻译.*", ["翻译.完成"]],
  ["a.>", ["a.>"]],
])("%s matches %j", (pattern, matched) => {
  expect(topics.filter(compileTopicPattern(pattern))).toEqual(matched);
});

test.each(["a*", "a.**.b", "***", "**.**"])("the pattern %s is refused", (pattern) => {
  expect(() => compileTopicPattern(pattern)).toThrow("misplaced wildcard");
});

test.each([".a", "a.", "a..b"])("%s has an empty segment", (name) => {
  expect(() => checkTopic(name)).toThrow("empty segment");
  expect(() => compileTopicPattern(name)).toThrow("empty segment");
});

test("of the mesh's own topics, only the broadcast is open to users", () => {
  expect(() => checkTopic("reach.alert.x")).toThrow("the mesh's own");
  expect(() => checkTopic("reach.broadcast.x")).toThrow("the mesh's own");
  for (const topic of ["reach.broadcast", "reach", "reaching.out"]) expect(() => checkTopic(topic)).not.toThrow();
});

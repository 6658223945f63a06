import { expect, test } from "vitest";
import { applied, documentsOf, policy } from "./config.suite.ts";
import { changesBetween, readFiles, unknownCapabilities } from "./index.ts";

const quota = "kind: Limit\nname: quota\nrequests: 1/s\n";
const fallsBack = (from, to) => policy(`breaker: { fallback: { capability: ${to} } }`, from);
const summaryOf = (earlier, later) => changesBetween(earlier, later).map(({ action, name }) => `${action} ${name}`);

test("a document replaces its namesake whole, and others stay unless they are pruned", () => {
  const over = documentsOf({ a: policy("timeout: 5s"), b: policy("", "b"), c: policy("cache: 1m", "c") });
  const files = { new: policy("", "d"), moved: policy("cache: 60s", "c"), a: policy("priority: low") };
  const documents = documentsOf(files, { over });
  expect(documents.map(({ file }) => file)).toEqual(["a", "b", "c", "new"]);
  expect(documents[0].spec).toEqual({ capability: "a", priority: "low" });
  expect(summaryOf(over, documents)).toEqual(["changed a", "added d"]);
  expect(summaryOf(over, documentsOf(files, { over, prune: true }))).toEqual(["changed a", "removed b", "added d"]);
});

test("a named Limit must be there afterwards", () => {
  const over = documentsOf(quota);
  expect(applied(policy("limits: quota"), { over }).problems).toEqual([]);
  expect(applied(policy("limits: [quota, qouta]"), { over }).problems).toEqual([
    'f.yaml:3:17: there is no Limit "qouta"; did you mean "quota"?',
  ]);
  expect(applied(policy("limits: [quota]"), { over, prune: true }).problems).toEqual([
    'f.yaml:3:10: Limit "quota" is in none of these files, so pruning would remove it; add its file',
  ]);
});

test("a Limit with a mistake of its own is not also called missing", () => {
  for (const limit of [quota.replace("1/s", "1"), `${quota}\tcost: 1/s`]) {
    expect(applied({ policy: policy("limits: [quota]"), limit }).problems).toEqual([expect.stringMatching(/^limit:/)]);
  }
});

test("fallbacks may form a chain, and no circle, even with those that are stored", () => {
  const over = documentsOf({ a: fallsBack("a", "b"), b: fallsBack("b", "c") });
  expect(applied({ x: fallsBack("x", "a"), c: fallsBack("c", "a") }, { over }).problems).toEqual([
    expect.stringMatching(/^c:3:36: fallbacks go round in a circle: "a" -> "b" -> "c" -> "a"/),
  ]);
  expect(applied(fallsBack("c", "a"), { over, prune: true }).problems).toEqual([]);
  expect(applied(fallsBack("a", "a")).problems).toEqual([expect.stringContaining('"a" -> "a"')]);
});

test("a capability that nobody has registered is warned of, with the nearest", () => {
  const draft = readFiles([{ name: "f", text: fallsBack("text.clean", "text.clen") }]);
  expect(unknownCapabilities(draft, new Set(["text.clean"]))).toEqual([
    { file: "f", line: 3, column: 36, message: 'no agent has registered "text.clen" yet; did you mean "text.clean"?' },
  ]);
});

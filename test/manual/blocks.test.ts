// Every page's blocks are checked, and none is run. Python's are compiled by its own suite.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { faultsByLanguage } from "./faults.ts";

const root = new URL("../../", import.meta.url);
const pages = ["", "docs/"]
  .flatMap((folder) => readdirSync(new URL(folder, root)).map((name) => folder + name))
  .filter((path) => path.endsWith(".md"));
const blocks = pages.flatMap((page) => {
  const whole = readFileSync(new URL(page, root), "utf8");
  return [...whole.matchAll(/^( *)```(\w*)\n(.*?)^\1```/gms)].map(({ 1: indent, 2: language, 3: text, index }) => ({
    place: `${page}:${whole.slice(0, index).split("\n").length}`,
    language,
    text: text.replace(new RegExp(`^${indent}`, "gm"), ""),
  }));
});

test.for(Object.entries(faultsByLanguage))("the manual's %s blocks are sound", ([language, faultsOf]) => {
  const own = blocks.filter((block) => block.language === language);
  expect(own).not.toEqual([]);
  expect(own.flatMap(({ place, text }) => faultsOf(text).map((fault) => `${place}: ${fault}`))).toEqual([]);
});

test("no block escapes by giving its language another name", () => {
  const known = [...Object.keys(faultsByLanguage), "python", "text", "xml", ""];
  expect(blocks.filter(({ language }) => !known.includes(language))).toEqual([]);
});

test.for([
  ["sh", "reach cal a", "reach has no command cal"],
  ["sh", "A=1 npx reach token make a", "reach token has no command make"],
  ["sh", "echo 'a # b' | reach call a \\\n  --novel # --other", "reach call has no flag --novel"],
  ["sh", 'echo "$(reach tasks --novel)"', "reach tasks has no flag --novel"],
  ["sh", "reach why $(cat id) --novel", "reach why has no flag --novel"],
  ["console", "$ reach agents --novel=1\nreach prints this", "reach agents has no flag --novel"],
  ["yaml", "kind: Policy\ncapability: a\nnovel: 1", 'no field "novel"'],
  ["json", "{,}", "JSON"],
  ["js", "const a = ;", "Unexpected"],
  ["ts", 'import { connect, type Mesh, type Novel } from "agent-reach";', "does not export Novel"],
])("a mistake in %s is found: %j", ([language, text, fault]) => {
  expect(faultsByLanguage[language](text)).toEqual([expect.stringContaining(fault)]);
});

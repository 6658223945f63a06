import { join } from "node:path";
import { Command, Option } from "commander";
import { expect, test } from "vitest";
import { describeProgram } from "../../scripts/contracts/cli.mjs";
import { describeDocument, openApiDocument } from "../../scripts/contracts/http.mjs";
import { judge } from "../../scripts/contracts/judge.mjs";
import { pythonSnapshot } from "../../scripts/contracts/python.mjs";
import { unlistedSettings } from "../../scripts/contracts/settings.mjs";
import { describeModules } from "../../scripts/contracts/typescript.mjs";
import { commentsOn } from "../../scripts/reference/markdown.mjs";
import { tempFolder } from "../support/processes.ts";
import { commitAll, writeFiles } from "../support/project-copy.ts";

test("a stale file fails until it is rewritten, and a released line may not go even then", async () => {
  const root = tempFolder();
  const faults = (lines, write = false) =>
    judge({ root, write, snapshots: { "api/a.txt": lines }, pages: { "page.md": "text\n" } });
  writeFiles(root, { "api/releases.txt": "# none\n", "test/formats/fixtures/0.1.0/rows.sql": "rows" });
  await commitAll(root);
  expect(faults(["early"], true)).toEqual([]);
  await commitAll(root);

  expect(faults(["one  # a remark", "two"])).toEqual([expect.stringMatching(/- early\n.*\+ one.*generate:contracts/s)]);
  expect(faults(["one  # a remark", "two"], true)).toEqual([]);
  writeFiles(root, { "api/releases.txt": "0.1.0\n", "page.md": "edited by hand\n" });
  expect(faults(["one  # a remark", "two"])).toEqual([expect.stringMatching(/^page.md is not/)]);
  await commitAll(root);
  expect(faults(["one  # another", "two", "three"], true)).toEqual([]);

  const broken = [expect.stringMatching(/^Release 0.1.0 .*:\n {2}two\n/)];
  expect(faults(["one"], true)).toEqual(broken);
  writeFiles(root, { "api/releases.txt": "0.2.0\n" });
  await commitAll(root);
  expect(faults(["one"])).toEqual(broken);
  writeFiles(root, { "api/compatible.txt": "# Nobody can tell.\ntwo\n" });
  expect(faults(["one"])).toEqual([]);

  writeFiles(root, { "test/formats/fixtures/0.1.0/rows.sql": "remade" });
  expect(faults(["one"])).toEqual([expect.stringContaining("fixtures of release 0.1.0 have changed")]);
});

const lost = (before, after) => before.filter((line) => !after.includes(line));

/** Each edit of `source` is listed with the lines that it must cost. */
function expectLosses(describe, source, edits) {
  const before = describe(source);
  for (const [old, edited, lines] of edits) {
    expect(source).toContain(old);
    expect(lost(before, describe(source.replace(old, edited))), edited).toEqual(lines);
  }
}

test("TypeScript: a signature, an inherited member, a choice and a new demand on callers all show", () => {
  const file = join(tempFolder(), "index.ts");
  const describe = (text) => {
    writeFiles("/", { [file]: text });
    return describeModules({ sdk: file });
  };
  const source = `
    interface Part { call(name: string, options?: Options): Info }
    export interface Mesh extends Part {}
    interface Options { level?: Level; }
    type Level = "high" | "low";
    export interface Info { id: string; }`;
  expectLosses(describe, source, [
    ["name: string", "name: number", ["Mesh.call(name: string, options?: Options): Info"]],
    ['"low"', '"lowest"', ['Level can be "low"']],
    ["Level; }", "Level; key: string }", ["Options needs nothing"]],
    ["export interface Info", "interface Info", ["sdk exports type Info"]],
    ["Level; }", "Level; key?: string } export interface Info { at: number }", []],
  ]);
});

test("Python: so do a wrapped method's, a keyword and an export", () => {
  const folder = join(tempFolder(), "sdk");
  const describe = (text) => {
    writeFiles(folder, { "__init__.py": text });
    return pythonSnapshot(folder);
  };
  const source = `
__all__ = ["Mesh"]
class Options(TypedDict):
    level: NotRequired[str]
async def call(core: Core, name: str, *, wait: bool = False, **options: Unpack[Options]) -> int: ...
class Part:
    call = blocking(call)
class Mesh(Part): ...`;
  expectLosses(describe, source, [
    ["name: str", "title: str", ["Mesh.call(name: str, **options: Unpack[Options]) -> int"]],
    ["= False", "= True", ["Mesh.call takes wait: bool = False"]],
    ["[str]", "[str]\n    key: str", ["Options needs nothing"]],
    ["= False", "= False, more: int = 0", []],
  ]);
});

test("the CLI: so do a flag, its choices and an argument", () => {
  const describe = (usage, ...options) => {
    const program = new Command("reach");
    const command = program.command(usage);
    for (const option of options) command.addOption(option);
    return describeProgram(program);
  };
  const level = (...choices) => new Option("--level <level>").choices(choices);
  const before = describe("call <name>", level("high", "low"), new Option("--wait"));
  expect(lost(before, describe("call <name> [more]", level("high", "low", "mid"), new Option("--wait")))).toEqual([]);
  expect(lost(before, describe("call <name> <more>", level("high"), new Option("--wait <time>")))).toEqual([
    "reach call needs argument 1",
    "reach call --level can be low",
    "reach call --wait",
  ]);
});

test("HTTP: so do a parameter, a member of a reply and a new demand on a body", () => {
  const edited = openApiDocument();
  const { get } = edited.paths["/v1/tasks"];
  get.parameters = get.parameters.filter(({ name }) => name !== "capability");
  edited.components.schemas.Task.properties.hops = { type: "string" };
  edited.components.schemas.Task.properties.more = { type: "string" };
  edited.components.schemas.TaskOptions.required = ["agent"];
  expect(lost(describeDocument(openApiDocument()), describeDocument(edited))).toEqual([
    expect.stringMatching(/^GET \/v1\/tasks query capability: string/),
    "Task.hops: integer",
    "TaskOptions needs nothing",
  ]);
});

test("a variable or a limit that the manual would lack is named", () => {
  const faults = unlistedSettings(["REACH_NOVEL", "REACH_SECRET_ORDERS", "REACH_PLANNER", "REACH_LEASE_MS"]).join("\n");
  expect(faults.match(/(?<=The code names )\w+/g)).toEqual(["REACH_NOVEL"]);
  expect(faults).toContain("No code reads REACH_TOKEN.");
  expect(faults).not.toContain("REACH_PLANNER_URL");
  expect(() => commentsOn("packages/protocol/src/limits.ts", ["leaseMs", "novelMs"])).toThrow("give novelMs a");
});

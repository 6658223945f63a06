import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { invocationOf } from "./invocation.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "reach-test-")));
afterAll(() => rmSync(root, { recursive: true }));

const [clone, project] = [join(root, "my clone"), join(root, "project")];
const [script, bin] = [join(clone, "dist/cli.js"), join(project, "node_modules/.bin")];
for (const folder of [join(clone, "dist"), bin]) mkdirSync(folder, { recursive: true });
writeFileSync(script, "", { mode: 0o755 });
symlinkSync(script, join(bin, "reach"));

test.each([
  ["a clone", clone, {}, { setUp: [`cd '${clone}'`], reach: "node dist/cli.js" }],
  [
    "a project, under npx",
    project,
    { PATH: bin, npm_command: "exec" },
    { setUp: [`cd ${project}`], reach: "npx reach" },
  ],
  ["a global install", root, { PATH: bin }, { setUp: [], reach: "reach" }],
  ["anywhere else", root, { PATH: bin, npm_command: "exec" }, { setUp: [], reach: `node '${script}'` }],
])("from %s", (_, cwd, env, expected) => {
  expect(invocationOf(script, cwd, env)).toEqual(expected);
});

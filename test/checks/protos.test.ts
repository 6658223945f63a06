import { appendFileSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { outputOf, runProcess, tempFolder } from "../support/processes.ts";
import { commitAll, copyProject, writeFiles } from "../support/project-copy.ts";

const TASK = "proto/agentreach/task/v1/task.proto";
const check = (name: string, cwd: string) => runProcess("node", [resolve(`scripts/check-${name}.mjs`)], { cwd });
const copyProtos = () =>
  copyProject("proto", "buf.yaml", "buf.gen.yaml", "scripts/generate-frame-codecs.mjs", "packages/protocol/src/gen");

test("an addition passes, and a breaking change fails, both before its commit and in a clone after it", async () => {
  const project = await copyProtos();
  const task = join(project, TASK);
  writeFiles(project, { "api/releases.txt": "0.1.0\n" });
  await commitAll(project);
  expect((await check("breaking", project)).code).toBe(0);

  appendFileSync(task, "\nmessage Added {}\n");
  await commitAll(project);
  expect((await check("breaking", project)).code).toBe(0);

  writeFileSync(task, readFileSync(task, "utf8").replace("string capability = 2;", "int32 capability = 2;"));
  const refusal = { code: 100, stdout: expect.stringContaining('changed type from "string" to "int32"') };
  expect(await check("breaking", project)).toMatchObject(refusal);

  await commitAll(project);
  const clone = tempFolder();
  await outputOf("git", ["clone", project, clone]);
  expect(await check("breaking", clone)).toMatchObject(refusal);

  // A later addition hides it from the comparison with the version before, and not from that with a release.
  appendFileSync(task, "\nmessage AddedLater {}\n");
  await commitAll(project);
  expect(await check("breaking", project)).toMatchObject(refusal);
});

test("a proto that has changed since its code was generated fails", async () => {
  const project = await copyProtos();
  symlinkSync(resolve("node_modules"), join(project, "node_modules"));
  expect((await check("generated", project)).code).toBe(0);
  appendFileSync(join(project, TASK), "\nmessage Added {}\n");
  expect(await check("generated", project)).toMatchObject({ code: 1, stdout: expect.stringContaining("task_pb.ts") });
});

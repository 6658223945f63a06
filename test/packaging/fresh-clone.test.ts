import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { serveEcho } from "../support/echo-agent.ts";
import { outputOf, runReach, spawnProcess, startProcess, tempFolder } from "../support/processes.ts";
import { commitAll, copyProject } from "../support/project-copy.ts";
import { outsideNpm } from "./outside-npm.ts";

const env = outsideNpm();
const installingMs = 600_000;

test("npm start is the only command that a fresh clone needs, and SIGTERM stops it", async () => {
  const cwd = await copyProject();
  await commitAll(cwd);
  const start = spawnProcess("npm", ["start", "--", "--port", "0"], { cwd, env });
  const [, url] = await start.waitFor(/^ready .*REACH_URL=(\S+)\s/m, installingMs);
  const agents = await runReach(["agents", "--json"], { env: { REACH_URL: url } });
  expect(agents.stdout).toContain('"capabilities"');

  start.signal("SIGTERM");
  expect(await start.exited).toEqual({ code: 0, signal: null });
  expect((await runReach(["health", "--url", url])).code).not.toBe(0);
  expect(await outputOf("git", ["status", "--short"], { cwd })).toBe("");
});

test("the Dockerfile's steps, run in plain folders, give a reach that serves a call", async () => {
  const context = readFileSync(".dockerignore", "utf8").match(/(?<=^!).+/gm);
  const [, buildStage, finalStage] = readFileSync("Dockerfile", "utf8").split(/^FROM /m);
  const build = await copyProject(...context);
  for (const step of buildStage.match(/(?<=^RUN ).+/gm)) await outputOf("sh", ["-c", step], { cwd: build, env });
  const image = tempFolder();
  for (const [, from, to] of finalStage.matchAll(/^COPY --from=build \/app\/(\S+) (\S+)$/gm)) {
    cpSync(join(build, from), join(image, to), { recursive: true, verbatimSymlinks: true });
  }

  const reach = join(image, "dist/cli.js");
  const { url } = await startProcess(reach, ["dev", "--ephemeral", "--port", "0"], { cwd: image, env });
  await serveEcho(url);
  const output = await outputOf(reach, ["call", "test.echo", "7"], { env: { ...env, REACH_URL: url } });
  expect(JSON.parse(output)).toEqual({ echoed: 7 });
});

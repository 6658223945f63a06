// What a user gets who installs the package in an empty folder.
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { outputOf, runProcess, startProcess, tempFolder } from "../support/processes.ts";
import { commitAll, copyProject, writeFiles } from "../support/project-copy.ts";
import { outsideNpm } from "./outside-npm.ts";

const env = outsideNpm();
const quiet = ["--no-audit", "--no-fund", "--prefer-offline"];

let packed: Promise<string> | undefined;
const tarball = () => (packed ??= pack());

async function pack() {
  const cwd = await copyProject();
  // Parsing shows that `prepare`, which has to install and build here, keeps off stdout.
  const [{ filename }] = JSON.parse(await outputOf("npm", ["pack", "--json"], { cwd, env }));
  return join(cwd, filename);
}

async function gitUrl() {
  const repository = await copyProject();
  await commitAll(repository);
  return `git+file://${repository}`;
}

describe.each([
  ["npm pack", tarball],
  ["a git URL", gitUrl],
])("installed from %s", (_source, makeSource) => {
  // Both hold the same build, so the slow checks of it are made once.
  const once = test.runIf(makeSource === tarball);
  let cwd: string;
  let installed: string;

  beforeAll(async () => {
    cwd = tempFolder();
    installed = join(cwd, "node_modules/agent-reach");
    writeFiles(cwd, { "package.json": '{ "type": "module" }' });
    await outputOf("npm", ["install", ...quiet, await makeSource()], { cwd, env });
    cpSync("test/packaging/consumer", cwd, { recursive: true });
  });

  test("npx reach dev serves a program that imports the SDK", async () => {
    const dev = await startProcess("npx", ["--no", "reach", "dev", "--port", "0"], { cwd, env });
    expect(await outputOf("node", ["use-mesh.mjs"], { cwd, env: { ...env, REACH_URL: dev.url } })).toBe("42\n");
  });

  test("agent-reach/testing starts a mesh, whose errors are the SDK's", async () => {
    const printed = JSON.parse(await outputOf("node", ["use-testing.mjs"], { cwd, env }));
    expect(printed).toEqual({ called: 42, alone: 8, reason: "UNKNOWN_CAPABILITY" });
  });

  once("the types accept a right program and refuse a wrong one", async () => {
    const strict = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2023", "--pretty", "false"];
    const nodeTypes = ["--types", "node", "--typeRoots", resolve("node_modules/@types")];
    const args = [...strict, ...nodeTypes, "typed.ts", "mistyped.ts"];
    const { stdout } = await runProcess(resolve("node_modules/.bin/tsc"), args, { cwd });
    expect(stdout.match(/^[^\s,]+/gm), stdout).toEqual(["mistyped.ts(3", "mistyped.ts(4"]);
  });

  test("the types name nothing of protobuf, gRPC or a server", () => {
    const files = readdirSync(join(installed, "dist"), { recursive: true }).filter((name) => name.endsWith(".d.ts"));
    expect(files).toEqual(expect.arrayContaining(["index.d.ts", "testing.d.ts"]));
    const text = files.map((name) => readFileSync(join(installed, "dist", name), "utf8")).join("\n");
    expect(text.match(/["'](@bufbuild|@grpc|@agent-reach|@electric-sql|ioredis|nats|pg|kysely|pino)\b.*/g)).toBeNull();
  });

  once("the SDK, runHandler and reach call load no server code", async () => {
    const serverLibraries = /chunks\/(host|sql)-/g;
    const loadedBy = async (...args: string[]) => {
      const { url } = dev;
      const { stderr } = await runProcess("node", ["--import", "./print-imports.mjs", ...args], {
        cwd,
        env: { ...env, REACH_URL: url },
      });
      expect(stderr).toContain("chunks/protocol-");
      return stderr.match(serverLibraries);
    };
    const cli = join(installed, "dist/cli.js");
    const dev = await startProcess("node", [cli, "dev", "--ephemeral", "--port", "0"], { cwd, env });
    expect(await loadedBy("use-mesh.mjs")).toBeNull();
    expect(await loadedBy(cli, "call", "no.such", "1")).toBeNull();
    expect(await loadedBy("run-handler.mjs")).toBeNull();
    expect(await loadedBy("use-testing.mjs")).toEqual(expect.arrayContaining(["chunks/host-", "chunks/sql-"]));
  });

  test("the protos and the schema of files come with it, and the sources do not", () => {
    expect(existsSync(join(installed, "schema/config.json"))).toBe(true);
    expect(existsSync(join(installed, "proto/agentreach/router/v1/router.proto"))).toBe(true);
    expect(existsSync(join(installed, "packages"))).toBe(false);
  });

  once("its protos compile with nothing else, and are all there", async () => {
    const files = async (folder: string) => {
      const args = ["build", "--exclude-imports", "--exclude-source-info", "--output", "-#format=json"];
      const image = await outputOf(resolve("node_modules/.bin/buf"), args, { cwd: folder });
      return JSON.parse(image)
        .file.map(({ name }) => name)
        .sort();
    };
    const sources = readdirSync("proto", { recursive: true }).filter((name) => name.endsWith(".proto"));
    expect(await files(join(installed, "proto"))).toEqual(sources.sort());
  });
});

// From a git URL npm races with itself: it prepares the clone with --global too, in the folder that it is filling.
test("a global install of the tarball gives the reach command", async () => {
  const prefix = tempFolder();
  await outputOf("npm", ["install", "--global", "--prefix", prefix, ...quiet, await tarball()], { cwd: prefix, env });
  const { version } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(await outputOf(join(prefix, "bin/reach"), ["--version"], { env })).toContain(version);
});

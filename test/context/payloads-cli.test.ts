import { createHash, randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defaultLimits } from "@agent-reach/protocol";
import { connectVerbatim } from "@agent-reach/sdk/verbatim";
import { expect, test } from "vitest";
import { cliPath, runReach, spawnReach, tempFolder } from "../support/processes.ts";
import { useTwoRouters } from "../support/two-routers.ts";

const setUpMesh = useTwoRouters();

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const large = `{"a": 9007199254740993, "b": 18446744073709551617, "c": 1.0, "text": "${"译".repeat(400_000)}"}`;

async function setUp() {
  const scene = await setUpMesh();
  const verbatim = await scene.join({}, connectVerbatim);
  await verbatim.serve({ name: "echo", capabilities: { echo: (input) => input } });
  const options = { cwd: tempFolder(), env: { REACH_URL: scene.mesh.urls[0], REACH_NAMESPACE: scene.namespace } };
  const run = (args, input?) => runReach(args, { ...options, input });
  async function reach(args, input?) {
    const { code, stdout, stderr } = await run(args, input);
    expect(code, stderr).toBe(0);
    return stdout.trimEnd();
  }
  const exec = (...command) =>
    spawnReach(["exec", "--capability", "script", "--", ...command], options).waitFor(/ready/);
  return { ...scene, run, reach, exec, path: (name) => join(options.cwd, name) };
}

test("large JSON keeps its digits through call, exec, batch and the hub", async () => {
  const { reach, exec, path } = await setUp();
  writeFileSync(path("in.jsonl"), `${large}\n`);
  await exec("cat");
  const [output, results, entry] = await Promise.all([
    reach(["call", "script", "-"], large),
    reach(["batch", "echo", "in.jsonl"]),
    reach(["context", "write", "@in.jsonl", "--json"]),
  ]);
  expect(output === large).toBe(true);
  expect([results.includes(`"output":${large}`), entry.includes(`"content":${large}`)]).toEqual([true, true]);
  expect(await reach(["context", "get", JSON.parse(entry).id])).toMatch(
    /18446744073709551617.*… \(1200072 bytes; --json/,
  );
});

test("a file is sent with its media type, and saved inside the folder without replacing anything", async () => {
  const { caller, reach, run, path } = await setUp();
  const bytes = randomBytes(1_000);
  writeFileSync(path("照片.png"), bytes);
  const { id } = await caller.context.write({
    content: ["../../.profile", "a.txt", "a.txt"].map((name) => new File([name], name)),
  });
  const [echoed, saved, refused] = await Promise.all([
    reach([
      "call",
      "echo",
      '{"n": 1.0}',
      "--file",
      "照片.png",
      "--field",
      "photo",
      "--media-type",
      "image/png",
      "--save",
      ".",
    ]),
    reach(["context", "get", id, "--save", "out", "--json"]),
    run(["submit", "echo", "{}", "--file", "照片.png"]),
  ]);
  expect(echoed).toBe('{"n": 1.0,"photo":{"name":"照片.png","mediaType":"image/png","size":1000,"path":"照片-2.png"}}');
  expect(readFileSync(path("照片-2.png"))).toEqual(bytes);
  expect(JSON.parse(saved).content.map((file) => file.path)).toEqual(["out/profile", "out/a.txt", "out/a-2.txt"]);
  expect(readdirSync(path("out"))).toHaveLength(3);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("--field") });
});

test("a script finds its task's files on disk while it runs, and its project", async () => {
  const { caller, exec } = await setUp();
  const script = `const { path } = JSON.parse(fs.readFileSync(0)).doc;
    console.log(JSON.stringify([path, fs.readFileSync(path, "utf8"), process.env.REACH_PROJECT]))`;
  await exec(process.execPath, "-e", script);
  const [path, ...rest] = await caller.call("script", { doc: Buffer.from("你好") }, { project: "发布" });
  expect([existsSync(path), ...rest]).toEqual([false, "你好", "发布"]);
});

test("a script that runs reach reads as its agent", async () => {
  const { caller, reach, exec } = await setUp();
  const script = `"$0" "$1" context get "$REACH_CONTEXT_ID" --json 2>/dev/null || echo '"hidden"'`;
  const [forOther, forScript] = await Promise.all([
    reach(["context", "write", "1", "--visible-to", "auditor"]),
    caller.context.write({ content: 2, visibleTo: ["script"] }),
    exec("sh", "-c", script, process.execPath, cliPath),
  ]);
  const read = (context) => caller.call("script", null, { context, maxAttempts: 1 });
  expect(await Promise.all([read(forOther), read(forScript.id)])).toMatchObject(["hidden", { content: 2 }]);
});

test("the same file in another project is another batch", async () => {
  const { caller, reach } = await setUp();
  await Promise.all(["a", "b"].map((project) => reach(["batch", "echo", "-", "--project", project], "1\n")));
  expect((await caller.batches()).batches).toHaveLength(2);
});

test("64 MiB pass, while small calls keep flowing", async () => {
  const { caller, serve } = await setUp();
  await serve({ hash: sha256 });
  const bytes = randomBytes(defaultLimits.maxPayloadBytes);
  let hash: unknown;
  const passed = caller.call("hash", bytes).then((output) => (hash = output));
  for (let n = 0; n < 20; n++) expect(await caller.call("echo", n)).toBe(n);
  expect(hash).toBeUndefined();
  expect(await passed).toBe(sha256(bytes));
});

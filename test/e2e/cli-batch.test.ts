import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connectVerbatim, JsonText } from "@agent-reach/sdk/verbatim";
import { PermanentError } from "agent-reach";
import { expect, test } from "vitest";
import { upTo } from "../support/fault-scenes.ts";
import { runReach, spawnReach, tempFolder } from "../support/processes.ts";
import { gate, useTwoRouters } from "../support/two-routers.ts";

const setUpMesh = useTwoRouters();

const parseLines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const sorted = (numbers) => numbers.toSorted((a, b) => a - b);

/** An agent whose `work` notes each input that it is given, and a folder with the file in.jsonl. */
async function setUp(content, work = (input) => input, input = undefined) {
  const { mesh, namespace, join: connect, serve } = await setUpMesh();
  const caller = await connect({}, connectVerbatim);
  const ran = [];
  await serve({ work: { input, handler: (given, task) => ran.push(given) && work(given, task) } });
  const options = { cwd: tempFolder(), env: { REACH_URL: mesh.urls[0], REACH_NAMESPACE: namespace } };
  const path = (name) => join(options.cwd, name);
  const save = (text) => writeFileSync(path("in.jsonl"), text);
  save(content);
  return {
    caller,
    ran,
    path,
    save,
    run: (args, stdin?) => runReach(["batch", ...args], { ...options, input: stdin }),
    spawn: (args) => spawnReach(["batch", ...args], options),
    limitQueue: (queueLimit) =>
      caller.config.apply([{ name: "p", text: JSON.stringify({ kind: "Policy", capability: "work", queueLimit }) }]),
  };
}

test("killed while it submits, and interrupted while it waits, reach batch repeats nothing and gives every result", async () => {
  const inputs = [...upTo(60), 7, 7];
  const [first, last] = [gate(), gate()];
  const { caller, ran, path, run, spawn, limitQueue } = await setUp(inputs.join("\n"), async (n) => {
    if (n >= 5) await (n === 50 ? last : first).opened;
    return n * n;
  });
  await limitQueue(20);
  const args = ["work", "in.jsonl", "--out", "out.jsonl"];
  const status = async () => (await caller.batches()).batches;

  const killed = spawn(args);
  await killed.waitFor(/pausing.*queueLimit/);
  await expect.poll(status).toMatchObject([{ total: 25, succeeded: 5 }]);
  await killed.stop("SIGKILL");

  first.open();
  const interrupted = spawn(args);
  await interrupted.waitFor(/62 lines/);
  await expect.poll(status).toMatchObject([{ total: 62, unfinished: 1 }]);
  await interrupted.stop("SIGINT");
  expect(await interrupted.exited).toMatchObject({ code: 130 });
  expect(interrupted.stderr()).toMatch(/run the same command.*reach batch cancel in.jsonl-/);

  last.open();
  expect(await run(args)).toMatchObject({ code: 0, stdout: "", stderr: expect.stringContaining("62 succeeded") });
  expect(parseLines(readFileSync(path("out.jsonl"), "utf8"))).toMatchObject(
    inputs.map((n, index) => ({ line: index + 1, state: "succeeded", output: n * n })),
  );
  expect(sorted(ran)).toEqual(sorted(inputs));
});

test("a file that was edited and saved differently runs only its new lines, and retries only lines that it still has", async () => {
  let broken = true;
  const work = ({ n }) => {
    if (n < 0 && broken) throw new PermanentError("negative");
    return n;
  };
  const schema = { type: "object", required: ["n"] };
  const { ran, save, run } = await setUp('{"n":1,"s":"é"}\n{"n":-2}\n{"n":-3}\n{"m":4}\n', work, schema);
  const before = await run(["work", "in.jsonl"]);
  expect(before).toMatchObject({ code: 1, stderr: expect.stringMatching(/in.jsonl:4: INVALID_INPUT/) });
  const failed = { state: "failed", error: { reason: "HANDLER_FAILED" } };
  const results = parseLines(before.stdout);
  expect(results).toMatchObject([{ output: 1 }, failed, failed, { line: 4, state: "refused" }]);

  broken = false;
  ran.length = 0;
  save('\uFEFF{"n":0}\r\n\r\n{ "s": "\\u00e9", "n": 1 }\r\n{"n":2}\r\n{"n":-3}\r\n{"n":4}');
  const after = await run(["work", "./in.jsonl", "--retry-failed", "--json"]);
  expect(after.code).toBe(0);
  expect(parseLines(after.stdout).map(({ line, output }) => [line, output])).toEqual([
    [1, 0],
    [3, 1],
    [4, 2],
    [5, -3],
    [6, 4],
  ]);
  expect(parseLines(after.stdout)[1].id).toBe(results[0].id);
  expect(sorted(ran.map(({ n }) => n))).toEqual([-3, 0, 2, 4]);
  expect(JSON.parse(after.stderr)).toMatchObject({ total: 5, failed: 0, reused: 1, retried: 1 });
});

test("a bad line, a bad --out or an unknown capability stops it before anything runs", async () => {
  const good = `${upTo(1500).join("\n")}\n`;
  const { caller, path, run } = await setUp(good);
  writeFileSync(path("earlier.jsonl"), "kept\n");
  const outcomes = await Promise.all([
    run(["work", "-"], `${good}{oops}\n`),
    run(["work", "in.jsonl", "--out", "./in.jsonl"]),
    run(["wrok", "-", "--out", "earlier.jsonl"], "1\n"),
  ]);
  expect(outcomes).toMatchObject(
    [/stdin:1501: the line is not JSON/, /it is the input/, /UNKNOWN_CAPABILITY.*"work"/].map((message) => ({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(message),
    })),
  );
  expect((await caller.tasks()).tasks).toEqual([]);
  expect(readFileSync(path("in.jsonl"), "utf8")).toBe(good);
  expect(readFileSync(path("earlier.jsonl"), "utf8")).toBe("kept\n");
});

test("lines from a pipe keep their order on a key while the queue is full, and outputs keep their digits", async () => {
  const exact = '{"id": 18446744073709551617, "ratio": 1.0}';
  const { caller, ran, run, limitQueue } = await setUp("", () => new JsonText(exact));
  await limitQueue(2);
  const args = ["run", "work", "-", "--ordering-key", "k", "--label", "from=pipe"];
  const { code, stdout } = await run(args, [exact, ...upTo(12)].join("\n"));
  expect(code).toBe(0);
  expect(ran.slice(1)).toEqual(upTo(12));
  expect(stdout).toContain(`"output":${exact}}\n`);
  expect(await caller.task(parseLines(stdout)[0].id).get()).toMatchObject({
    input: new JsonText(exact),
    labels: { from: "pipe" },
  });
});

test("a named batch is canceled, retried, read and forgotten", async () => {
  const { caller, run, spawn } = await setUp("1\n2\n");
  const running = spawn(["work", "in.jsonl", "--name", "夜 run", "--delay", "1h"]);
  await expect.poll(async () => (await caller.batches()).batches).toMatchObject([{ name: "夜 run", unfinished: 2 }]);
  expect((await run(["cancel", "夜 run"])).stdout).toBe("2 canceled\n");
  expect(await running.exited).toMatchObject({ code: 1 });
  expect(parseLines(running.stdout())).toMatchObject([{ state: "canceled" }, { state: "canceled" }]);

  expect((await run(["retry", "夜 run", "--canceled"])).stdout).toBe("2 retried\n");
  await caller.batch("夜 run").wait();
  const [status, list, results] = await Promise.all([
    run(["status", "夜 run", "--wait", "--json"]),
    run(["list"]),
    run(["results", "夜 run", "--state", "succeeded"]),
  ]);
  expect(JSON.parse(status.stdout)).toMatchObject({ total: 2, succeeded: 2 });
  expect(list.stdout).toMatch(/夜 run +2 +0 +2 +0/);
  expect(parseLines(results.stdout)).toMatchObject([{ output: 1 }, { output: 2 }]);
  expect((await run(["forget", "夜 run"])).code).toBe(0);
  expect((await caller.batches()).batches).toEqual([]);
});

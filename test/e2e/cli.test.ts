import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { connect, PermanentError } from "agent-reach";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startTestMesh } from "../support/mesh.ts";
import { cliPath, runProcess, runReach, spawnReach, tempFolder } from "../support/processes.ts";

let cluster: Awaited<ReturnType<typeof startTestMesh>>;
beforeAll(async () => {
  cluster = await startTestMesh();
});
afterAll(() => cluster.close());

const exact = '{"id": 18446744073709551617, "ratio": 1.0, "名": "值"}';
const textSchema = { type: "object", required: ["text"], properties: { text: { type: "string" } } };

/** A namespace with one agent, and ways to run `reach` in it. */
async function setUp(capabilities = {}, card = {}) {
  const env = { REACH_URL: cluster.urls[0], REACH_NAMESPACE: randomUUID() };
  const mesh = await connect({ url: env.REACH_URL, namespace: env.REACH_NAMESPACE });
  onTestFinished(() => mesh.close({ timeoutMs: 0 }));
  const agent = await mesh.serve({
    name: "worker",
    capabilities: { echo: (input) => input, ...capabilities },
    ...card,
  });
  const run = (args, input?) => runReach(args, { env, input });
  async function ok(args, input?) {
    const { code, stdout, stderr } = await run(args, input);
    expect(code, stderr).toBe(0);
    return stdout;
  }
  const json = async (args) => JSON.parse(await ok([...args, "--json"]));
  return { mesh, agent, env, run, ok, json, spawn: (args) => spawnReach(args, { env }) };
}

const untilAborted = (_input, task) => once(task.signal, "abort");

describe("tasks", () => {
  test("JSON passes byte for byte through call, exec, task, watch and the context hub", async () => {
    const { mesh, ok, spawn } = await setUp();
    await spawn(["exec", "--capability", "复制", "--", "cat"]).waitFor(/^ready/);
    const file = join(tempFolder(), "input.json");
    writeFileSync(file, `\uFEFF${exact}\r\n`);
    const [output, entry] = await Promise.all([ok(["call", "复制", `@${file}`]), ok(["context", "write", "-"], exact)]);
    expect(output).toBe(`${exact}\n`);

    const { id } = (await mesh.tasks()).tasks[0];
    const [task, events, stored] = await Promise.all([
      ok(["task", id, "--json"]),
      ok(["watch", id, "--json"]),
      ok(["context", "get", entry.trim(), "--json"]),
    ]);
    expect(task).toContain(`"input":${exact},"output":${exact}`);
    expect(events).toContain(`{"state":"succeeded","output":${exact}}`);
    expect(JSON.parse(stored).id).toBe(entry.trim());
    expect(stored).toContain(`"content":${exact}`);
  });

  test("flags give order and delivery, task shows them with the usage, and a duplicate is said", async () => {
    const { mesh, ok, run, json } = await setUp({ paid: (_, task) => task.usage({ inputTokens: 7, cost: 0.1 + 0.2 }) });
    const earlier = await mesh.submit("echo");
    const keyed = ["paid", "--idempotency-key", "订单 1"];
    const flags = ["--priority", "low", "--delivery", "exactly-once", "--ordering-key", "k", "--on-complete", "echo"];
    const { id, duplicate } = await json(["submit", ...keyed, ...flags, "--depends-on", earlier.id]);
    expect(duplicate).toBe(false);
    await mesh.task(id).result();

    const [shown, submitted, called] = await Promise.all([
      ok(["task", id]),
      run(["submit", ...keyed]),
      run(["call", ...keyed, "--json"]),
    ]);
    expect(shown.replace(/ {2,}/g, ": ")).toContain(
      `priority: low\ndelivery: exactly_once\nidempotency key: 订单 1\nordering key: k\ndepends on: ${earlier.id}\non complete: echo\n`,
    );
    expect(shown).toMatch(/^usage +7 tokens in, 0 out, cost 0\.3$/m);
    expect(submitted).toMatchObject({ code: 0, stdout: `${id}\n`, stderr: expect.stringContaining("duplicate") });
    expect(called).toMatchObject({ code: 0, stdout: "null\n", stderr: `{"id":"${id}","duplicate":true}\n` });
  });

  test("submit takes options as flags; tasks finds it, task says why it waits, and cancel ends it", async () => {
    const { mesh, ok, run } = await setUp({}, { tags: ["fast"] });
    await mesh.call("echo", 0);
    const flags = [
      "--delay",
      "1h",
      "--max-attempts",
      "2",
      "--agent-tag",
      "fast",
      "--version",
      "*",
      "--label",
      "订单=1",
    ];
    const id = (await ok(["submit", "echo", "1", ...flags])).trim();
    expect(await mesh.task(id).get()).toMatchObject({
      delayMs: 3_600_000,
      maxAttempts: 2,
      selector: { agentTags: ["fast"] },
    });

    const [listed, shown] = await Promise.all([
      ok(["tasks", "--label", "订单=1", "--state", "waiting,queued"]),
      ok(["task", id]),
    ]);
    expect(listed).toMatch(new RegExp(`^ID .*\\n${id} +echo +waiting .*\\n$`));
    expect(shown).toMatch(/^waiting for +\S/m);

    expect(await ok(["cancel", id, "--reason", "too late"])).toBe("canceled\n");
    const [whole, resumed] = await Promise.all([run(["watch", id]), run(["watch", id, "--after", "999"])]);
    expect(resumed).toMatchObject({ code: 1, stdout: "" });
    expect(whole).toMatchObject({
      code: 1,
      stdout: "waiting\ncanceled\n",
      stderr: expect.stringMatching(/CANCELED: .*too late/),
    });
  });

  test("call --stream prints progress and deltas, then the output", async () => {
    const { ok } = await setUp({
      speak(_input, task) {
        task.progress({ done: 0.5 });
        for (const word of ["你好", ", world"]) task.emit(word);
        return 2;
      },
    });
    expect(await ok(["call", "speak", "--stream"])).toMatch(
      /\nprogress +\{"done":0.5\}\ndelta +你好, world\nsucceeded +2\n$/,
    );
  });

  test("Ctrl-C on call cancels the task", async () => {
    const { mesh, spawn } = await setUp({ hang: untilAborted });
    const call = spawn(["call", "hang"]);
    const state = async () => (await mesh.tasks()).tasks[0]?.state;
    await expect.poll(state).toBe("running");
    expect((await call.stop("SIGINT")).code).toBe(130);
    await expect.poll(state).toBe("canceled");
  });

  test("a failure gives its reason and cause, as text or JSON, and trace draws the tree from any of its ids", async () => {
    const { mesh, run, ok, json } = await setUp({
      parent: async (_input, task) => [await task.call("echo", 1), await task.call("child")],
      child() {
        throw new PermanentError("no \u001b[2Jstock", { code: "SOLD_OUT" });
      },
    });
    const [text, data] = await Promise.all([run(["call", "parent"]), run(["call", "parent", "--json"])]);
    expect(text).toMatchObject({ code: 1, stdout: "" });
    expect(text.stderr).toMatch(
      /^reach: HANDLER_FAILED: .*\n {2}caused by HANDLER_FAILED: no \\u001b\[2Jstock\n {2}code: SOLD_OUT\n/,
    );
    const { error } = JSON.parse(data.stderr);
    expect(error).toMatchObject({ reason: "HANDLER_FAILED", retryable: false, cause: { code: "SOLD_OUT" } });

    const { traceId } = await mesh.task(error.taskId).get();
    const [tree, { tasks }] = await Promise.all([ok(["trace", error.cause.taskId]), json(["trace", traceId])]);
    expect(tree).toMatch(/^TASK .*\nparent +failed +worker +1 .*\n├─ echo +succeeded .*\n└─ child +failed .*stock\n$/);
    expect(tasks.map((task) => task.capability)).toEqual(["parent", "echo", "child"]);
  });

  test("a reader that leaves early is no error", async () => {
    const { env } = await setUp({ long: () => "x".repeat(400_000) });
    const script = '{ "$0" "$1" call long; echo "exit $?" >&2; } | head -c 2';
    const piped = await runProcess("sh", ["-c", script, process.execPath, cliPath], { env });
    expect(piped).toMatchObject({ stdout: '"x', stderr: "exit 0\n" });
  });
});

describe("the registry and the hub", () => {
  test("agents and capabilities are listed, watched and forgotten", async () => {
    const clean = { description: "整理\n\u001b[31m文本", input: textSchema, handler: () => null };
    const { mesh, agent, ok, json, run, spawn } = await setUp(
      { clean },
      { name: "清洁工", version: "1.2.0", tags: ["text"] },
    );
    await mesh.serve({ name: "other", capabilities: { echo: () => null } });
    const watch = spawn(["agents", "清洁工", "--watch"]);
    const [agents, tagged, capabilities, one, refused] = await Promise.all([
      ok(["agents"]),
      json(["agents", "--tag", "text"]),
      ok(["capabilities"]),
      ok(["capabilities", "clean"]),
      run(["capabilities", "forget", "clean"]),
    ]);
    expect(agents).toMatch(/^AGENT {3}VERSION/);
    expect(agents).toMatch(/^清洁工 {2}1\.2\.0 +idle/m);
    expect(tagged.map(({ id }) => id)).toEqual([agent.id]);
    expect(capabilities).toMatch(/^clean +1\.2\.0 +清洁工 +1 +整理 \\u001b\[31m文本$/m);
    expect(one).toContain(JSON.stringify(textSchema));
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("INVALID_ARGUMENT") });

    await watch.waitFor(/idle .*清洁工/);
    await agent.close();
    await watch.waitFor(/gone .*清洁工/);
    expect(await json(["capabilities", "forget", "clean"])).toEqual({ name: "clean", versions: ["1.2.0"] });
    expect(await mesh.capabilities("clean")).toEqual([]);
  });

  test("find takes words with no quotes, and says when nothing fits", async () => {
    const { ok, run } = await setUp({ "parcel.track": { description: "Says where a parcel is", handler: () => null } });
    const [found, none, unmatched] = await Promise.all([
      ok(["find", "track", "my", "parcel", "--only", "order.*,parcel.*"]),
      run(["find", "weather"]),
      run(["find", "parcel", "--only", "parcel"]),
    ]);
    expect(unmatched.stderr).toMatch(/^--only "parcel" matches nothing/);
    expect(found).toMatch(/^CAPABILITY +SCORE +DESCRIPTION\nparcel\.track +[01]\.\d\d +Says where a parcel is\n$/);
    expect(none).toMatchObject({ code: 0, stdout: "", stderr: expect.stringMatching(/^Nothing that you may call/) });
  });

  test("feedback shows in an agent's profile, and why lists who could have had the task", async () => {
    const { mesh, agent, ok, run } = await setUp({}, { version: "1.2.0", confidence: 0.8 });
    await mesh.serve({ name: "idler", capabilities: { echo: () => null } });
    const task = await mesh.submit("echo", 1, { agent: "worker" });
    await task.result();
    const [rated, why, idle, unknown] = await Promise.all([
      ok(["feedback", task.id, ".9"]),
      ok(["why", task.id]),
      ok(["agents", "idler"]),
      run(["agents", "wroker"]),
    ]);
    expect(rated).toBe("counted for worker 1.2.0\n");
    expect(why).toMatch(new RegExp(`^worker +1\\.2\\.0 +${agent.id} .* chosen .*\\nidler .* excluded +\\w`, "m"));
    expect(idle).toMatch(/No profile yet.*--label reach\.probe=/s);
    expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining('"wroker" (the nearest is "worker")') });

    await expect.poll(() => mesh.profiles({ agent: "worker" })).toMatchObject([{ ratings: expect.closeTo(1) }]);
    const [shown, compared] = await Promise.all([ok(["agents", "worker"]), ok(["capabilities", "echo"])]);
    expect(compared).toMatch(/^AGENT +AGENT VERSION .*\nworker +1\.2\.0 .* 0\.90 from 1 /m);
    expect(shown).toMatch(/^confidence +0\.8$/m);
    expect(shown).toMatch(new RegExp(`^INSTANCE +STATUS +SLOTS +CPU +MEMORY .*\\n${agent.id} +\\w+ +\\d/10 `, "m"));
    expect(shown).toMatch(/^echo +1\.2\.0 .* 0\.90 from 1 +no probe /m);
  });

  test("an entry with two parents reaches a handler, and chain draws its lineage", async () => {
    const { mesh, ok } = await setUp({ recall: (_input, task) => task.context.content });
    const first = await mesh.context.write({ content: "a" });
    const second = await mesh.context.write({ content: "b", parents: [first.id] });
    const flags = ["--type", "decision", "--summary", "决定", "--parent", first.id, "--parent", second.id];
    const id = (await ok(["context", "write", "[3]", ...flags])).trim();
    const [recalled, chain] = await Promise.all([
      ok(["call", "recall", "--context", id]),
      ok(["context", "chain", id]),
    ]);
    expect(recalled).toBe("[3]\n");
    expect(chain).toMatch(
      new RegExp(`\\n○ #1 +note .*"a"\\n● #2 +note .*"b"\\n● #3 +decision +cli +${id} +决定 +← also #1\\n$`),
    );
  });

  test("with what types writes, tsc accepts a right call and refuses a wrong one", async () => {
    const versioned = (version, input) => ({ clean: { version, input, output: textSchema, handler: (same) => same } });
    const { mesh, ok } = await setUp(versioned("1.10.0", textSchema));
    await mesh.serve({ name: "old", capabilities: versioned("1.9.0", { type: "number" }) });
    const [project, root] = [tempFolder(), fileURLToPath(new URL("../..", import.meta.url))];
    mkdirSync(join(project, "node_modules"));
    symlinkSync(root, join(project, "node_modules/agent-reach"));
    await ok(["types", "--out", join(project, "capabilities.d.ts")]);
    const lines = [
      'import { connect } from "agent-reach";',
      "const mesh = await connect();",
      'export const text: string = (await mesh.call("clean", { text: "hi" })).text;',
      'await mesh.call("clean", 1);',
    ];
    writeFileSync(join(project, "use.mts"), lines.join("\n"));
    const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--pretty", "false"];
    const tsc = [join(root, "node_modules/typescript/bin/tsc"), ...flags, "use.mts", "capabilities.d.ts"];
    const { stdout } = await runProcess(process.execPath, tsc, { cwd: project });
    expect(stdout).toMatch(/^use\.mts\(4,\d+\): error TS2345: Argument of type 'number'.*\n$/);
  });
});

describe("exec", () => {
  test("a script has a card and its task's facts, and a failing attempt is retried", async () => {
    const { mesh, spawn, ok } = await setUp();
    const script = `[ $REACH_ATTEMPT = 2 ] || { echo not yet >&2; exit 3; }; echo "[\\"$REACH_TASK_ID\\", $REACH_LABELS, \\"$REACH_SESSION\\"]"`;
    const card = [
      "--name",
      "脚本",
      "--version",
      "2.0.0",
      "--tag",
      "sh",
      "--concurrency",
      "3",
      "--description",
      "Facts",
      ...["--example", "tell me", "--confidence", "0.5"],
    ];
    const schema = ["--input-schema", JSON.stringify(textSchema)];
    await spawn(["exec", "--capability", "facts", ...card, ...schema, "--", "sh", "-c", script]).waitFor(/^ready/);
    expect(await mesh.agents({ name: "脚本" })).toMatchObject([
      {
        version: "2.0.0",
        tags: ["sh"],
        concurrency: 3,
        capabilities: [{ description: "Facts", examples: ["tell me"], confidence: 0.5, inputSchema: textSchema }],
      },
    ]);

    const flags = ["--backoff", "1ms", "--label", "a=b", "--session", "会话 1"];
    const task = mesh.task((await ok(["submit", "facts", '{"text":""}', ...flags])).trim());
    expect(await task.result()).toEqual([task.id, { a: "b" }, "会话 1"]);
    expect((await task.get()).attempts[0].error.message).toBe('"sh" exited with code 3:\nnot yet');
  });

  test("a cancel signals the script, and SIGTERM lets a running one finish", async () => {
    const { mesh, spawn } = await setUp();
    const folder = tempFolder();
    const script = `cd "$0"; trap 'touch aborted; exit' TERM; echo "began $REACH_TASK_ID" >&2; until [ -e go ]; do sleep 0.05; done; echo 1`;
    const exec = spawn(["exec", "--capability", "wait", "--", "sh", "-c", script, folder]);
    await exec.waitFor(/^ready/);
    const [canceled, finished] = [await mesh.submit("wait"), await mesh.submit("wait")];
    for (const { id } of [canceled, finished]) await exec.waitFor(new RegExp(`began ${id}`));

    await canceled.cancel();
    await expect.poll(() => existsSync(join(folder, "aborted"))).toBe(true);
    exec.signal("SIGTERM");
    await exec.waitFor(/Finishing/);
    writeFileSync(join(folder, "go"), "");
    expect(await finished.result()).toBe(1);
    expect((await exec.exited).code).toBe(0);
  });
});

describe("bad input", () => {
  test.each([
    ["malformed JSON", ["call", "clean", "{text:1}"], 1, /INVALID_ARGUMENT: .* is not JSON.*single quotes/],
    ["an unknown capability", ["call", "claen"], 1, /UNKNOWN_CAPABILITY: .*"claen".*"clean"/],
    ["input against the schema", ["submit", "clean", '{"text":1}'], 1, /INVALID_INPUT: .*input\.text must be string/],
    ["a payload past its limit", ["call", "echo", "@/dev/zero"], 1, /TOO_LARGE: .*over 268435456 bytes/],
    ["a bad option", ["call", "echo", "--timeout", "5"], 2, /'5' is invalid: give a number and a unit/],
    ["an unknown task", ["trace", "no-such-task"], 1, /NOT_FOUND: .*no-such-task/],
    ["a missing program", ["exec", "--capability", "x", "--", "./absent"], 1, /no executable program "\.\/absent"/],
  ])("%s is one line that names the cause", async (_, args, code, message) => {
    const { run } = await setUp({ clean: { input: textSchema, handler: () => null } });
    const result = await run(args);
    expect(result).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(/^reach: .*\n$/) });
    expect(result.stderr).toMatch(message);
  });

  test("health passes while the mesh runs; when it does not, commands say how to start one", async () => {
    const url = ["--url", cluster.urls[0]];
    expect(await runReach(["health", ...url])).toMatchObject({ code: 0, stdout: "SERVING\n" });
    await cluster.stopRouter(0);
    onTestFinished(() => cluster.startRouter(0));
    for (const result of await Promise.all([runReach(["health", ...url]), runReach(["agents", ...url])])) {
      expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/^reach: UNAVAILABLE: .*reach dev/) });
      expect(result.stderr).toContain(cluster.urls[0]);
    }
  });
});

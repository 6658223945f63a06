import { fileURLToPath } from "node:url";
import { PermanentError } from "agent-reach";
import { expect, test } from "vitest";
import { runReach, spawnProcess, spawnReach } from "../support/processes.ts";
import { aborted, failureOf, untilState, useTwoRouters } from "../support/two-routers.ts";

const setUpMesh = useTwoRouters({ reconnectGraceMs: 200 });

/** Commands go to the first router, and agents' processes to the second. */
async function setUp() {
  const scene = await setUpMesh();
  const [env, agentEnv] = scene.mesh.urls.map((url) => ({ REACH_URL: url, REACH_NAMESPACE: scene.namespace }));
  const run = (...args) => runReach(args, { env });
  async function ok(...args) {
    const result = await run(...args);
    expect(result.code, result.stderr).toBe(0);
    return result;
  }
  return { ...scene, agentEnv, run, ok };
}

test("dead letters are listed, shown, replayed byte for byte, and dropped", async () => {
  const { caller, serve, ok, run } = await setUp();
  const exact = '{"id": 18446744073709551617, "ratio": 1.0}';
  const work = () => Promise.reject(new PermanentError("broken \u001b[2J"));
  await serve({ work, hang: (_, task) => aborted(task.signal) }, { onError() {} });
  const id = (await ok("submit", "work", exact, "--label", "order=1")).stdout.trim();
  const unknown = await caller.submit("hang", null, { delivery: "exactly_once", timeoutMs: 20 });
  await Promise.all([caller.task(id), unknown].map((handle) => failureOf(handle.result())));

  const [mistyped, listed, shown, dry] = await Promise.all([
    run("dead-letters", "--reason", "handler-faild"),
    ok("dead-letters", "--reason", "handler-failed", "--since", "1h"),
    ok("dead-letters", "show", id),
    ok("dead-letters", "replay", "--all", "--dry-run"),
  ]);
  expect(listed.stdout).toMatch(
    new RegExp(`^ID .*\\n${id} +work +HANDLER_FAILED +worker +1 .*broken \\\\u001b\\[2J\\n$`),
  );
  expect(mistyped.stderr).toMatch(/give one of .*HANDLER_FAILED/);
  expect(shown.stdout).toContain(exact);
  expect(dry.stderr).toMatch(new RegExp(`Would replay 2 dead letters.*${unknown.id}.*may happen twice`, "s"));

  const [replayed, retried] = await Promise.all([
    ok("dead-letters", "replay", "--label", "order=1", "--json"),
    ok("retry", unknown.id),
  ]);
  const [{ newId }] = JSON.parse(replayed.stdout);
  expect(retried.stderr).toContain("may happen twice");
  await Promise.all([newId, retried.stdout.trim()].map((each) => failureOf(caller.task(each).result())));
  const [task, again] = await Promise.all([ok("task", newId, "--json"), run("dead-letters", "replay", id)]);
  expect(task.stdout).toContain(exact);
  expect(again).toMatchObject({ code: 1, stderr: expect.stringContaining("has been replayed or dropped") });

  const dependent = await caller.submit("work", null, { dependsOn: [newId] });
  const refused = await run("dead-letters", "replay", dependent.id);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(`1 of 1 .*reach retry ${newId}`) });
  expect((await ok("dead-letters", "drop", "--all")).stderr).toBe("Dropped 3 dead letters.\n");
});

test("pause and resume say what they did, what matches nothing, and what still holds", async () => {
  const { caller, serve, ok } = await setUp();
  await serve({ "it's": () => "done" });
  const [paused, mistyped] = await Promise.all([ok("pause", "--capability", "it's"), ok("pause", "--agent", "wroker")]);
  expect(paused.stdout).toBe(`paused the capability "it's"\n`);
  expect(paused.stderr).toContain(`reach resume --capability 'it'\\''s'`);
  expect(mistyped.stderr).toMatch(/warning: no agent .*"wroker"/);
  await caller.pause({ everything: true });
  const handle = await caller.submit("it's");
  expect((await ok("pause", "--list")).stdout).toMatch(/the agent "wroker" +cli .*everything +tester/s);

  const [resumed, idle] = await Promise.all([ok("resume", "--capability", "it's"), ok("resume", "--trace", handle.id)]);
  expect(resumed.stderr).toBe("warning: everything is still paused, until: reach resume --everything\n");
  expect(idle).toMatchObject({ stdout: "", stderr: expect.stringContaining("there is no pause on the trace") });
  await ok("resume", "--everything");
  expect(await handle.result()).toBe("done");
});

test("a drained process finishes its task and exits with 0, and so does reach exec", async () => {
  const { caller, agentEnv, ok } = await setUp();
  const program = fileURLToPath(new URL("../support/holding-agent.mjs", import.meta.url));
  const holder = spawnProcess(process.execPath, [program, "{}"], { env: agentEnv });
  const script = spawnReach(["exec", "--capability", "copy", "--", "cat"], { env: agentEnv });
  await Promise.all([holder.waitFor(/^ready/), script.waitFor(/^ready/)]);
  const held = await caller.submit("hold");
  await Promise.all([holder.waitFor(/holding/), untilState(held, "running")]);
  const [copier, holding] = await caller.agents();

  const [first, second] = await Promise.all([ok("drain", holding.id), ok("drain", copier.id.slice(0, -2), "--wait")]);
  expect([first.stdout, second.stdout]).toEqual(["draining\n", "gone\n"]);
  holder.signal("SIGUSR2");
  expect(await held.result()).toBe("held");
  expect(await Promise.all([holder.exited, script.exited])).toMatchObject([{ code: 0 }, { code: 0 }]);
});

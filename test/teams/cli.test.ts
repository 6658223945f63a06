import { expect, test } from "vitest";
import { configure } from "../support/flow-scenes.ts";
import { runReach, spawnReach } from "../support/processes.ts";
import { failureOf, useTwoRouters } from "../support/two-routers.ts";

const twoRouters = useTwoRouters();

test("reach questions and reach answer take a person from the list to an answer and a refusal", async () => {
  const scene = await twoRouters();
  const { caller, mesh, namespace, serve } = scene;
  const where = ["--url", mesh.urls[0], "--namespace", namespace];
  const reach = (...args) => runReach([...args, ...where]);
  await configure(scene, { capability: "pay", approval: { approvers: ["finance"], timeout: "1h", default: "reject" } });
  await serve({ pay: () => "paid", name: async (_, { ask }) => (await ask("Which \u001b[31mname?")).value });
  const held = await caller.submit("pay", { amount: 500 });
  const named = spawnReach(["call", "name", ...where]);
  await expect.poll(async () => (await caller.questions()).total).toBe(2);
  const [approval, question] = (await caller.questions()).questions;
  const askedAt = ["--asked-at", approval.askedAt.toISOString()];
  const approve = (...args) => reach("answer", held.id, "--approve", "--identity", "finance", ...args);

  const [list, shown, denied, reasoned, stale, vague] = await Promise.all([
    reach("questions"),
    reach("questions", held.id),
    reach("answer", held.id, "--approve"),
    reach("answer", question.id, "--reject", "--reason", "no"),
    approve("--asked-at", "2020-03-01T09:30:15.250+01:00"),
    approve("--asked-at", "2h"),
  ]);
  expect(list.stdout).toMatch(/approval +pay +tester +finance .*\{"amount":500\}\n.*Which \\u001b\[31mname\?/);
  expect(shown.stdout).toMatch(/default +reject\ninput +\{"amount":500\}/);
  expect(shown.stderr).toContain(`reach answer ${held.id} --identity NAME ${askedAt.join(" ")} --approve`);
  expect(denied).toMatchObject({ code: 1, stderr: expect.stringContaining('"cli" may not answer') });
  expect(reasoned).toMatchObject({ code: 1, stderr: expect.stringContaining("--reason is for an approval") });
  expect(stale).toMatchObject({ code: 1, stderr: expect.stringContaining("now waits for another answer") });
  expect(vague).toMatchObject({ code: 2, stderr: expect.stringContaining("give the exact time with its zone") });

  await expect.poll(() => named.stderr()).toContain(`see "reach questions ${question.id}"`);
  expect(named.stderr()).toContain('it waits for anybody to answer "Which \\u001b[31mname?"');

  await Promise.all([
    reach("answer", question.id, "--text", 'the "old" one'),
    reach("answer", held.id, "--reject", "--reason", "too much", "--identity", "finance", ...askedAt),
  ]);
  expect(await named.exited).toMatchObject({ code: 0 });
  expect(JSON.parse(named.stdout())).toBe('the "old" one');
  expect((await failureOf(held.result())).message).toBe('"finance" refused to approve "pay": too much');
});

test("reach publish starts a workflow once, and reach why says how to retry its run", async () => {
  const { caller, mesh, namespace } = await twoRouters();
  const reach = (...args) => runReach([...args, "--url", mesh.urls[0], "--namespace", namespace]);
  const steps = { look: { value: `\${{ input.absent }}` } };
  const text = JSON.stringify({ kind: "Workflow", name: "flow", notice: { topic: "code.merged" }, steps });
  await caller.config.apply([{ name: "flow.json", text }]);
  const publish = () => reach("publish", "code.merged", '{"id":18446744073709551617}', "--idempotency-key", "once");
  const [first, second] = await Promise.all([publish(), publish()]);
  expect(first).toMatchObject({ code: 0, stdout: second.stdout });

  const { tasks } = await caller.tasks({ capability: "flow" });
  expect(tasks).toHaveLength(1);
  const [{ id }] = tasks;
  await failureOf(caller.task(id).result());
  const [why, shown] = await Promise.all([reach("why", id), reach("task", id, "--json")]);
  expect(shown.stdout).toContain('"input":{"id":18446744073709551617}');
  expect(why.stdout).toMatch(/Next: .*shows the step that failed.*--from-start to use the latest version/);
});

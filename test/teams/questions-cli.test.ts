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
  const [, question] = (await caller.questions()).questions;

  const [list, shown, denied] = await Promise.all([
    reach("questions"),
    reach("questions", held.id),
    reach("answer", held.id, "--approve"),
  ]);
  expect(list.stdout).toMatch(/approval +pay +tester +finance .*\{"amount":500\}\n.*Which \\u001b\[31mname\?/);
  expect(shown.stdout).toMatch(/default +reject\ninput +\{"amount":500\}/);
  expect(shown.stderr).toContain(`reach answer ${held.id} --identity NAME --approve`);
  expect(denied).toMatchObject({ code: 1, stderr: expect.stringContaining('"cli" may not answer') });

  await expect.poll(() => named.stderr()).toContain(`see "reach questions ${question.id}"`);
  expect(named.stderr()).toContain('it waits for anybody to answer "Which \\u001b[31mname?"');

  await Promise.all([
    reach("answer", question.id, "--text", 'the "old" one'),
    reach("answer", held.id, "--reject", "--reason", "too much", "--identity", "finance"),
  ]);
  expect(await named.exited).toMatchObject({ code: 0 });
  expect(JSON.parse(named.stdout())).toBe('the "old" one');
  expect((await failureOf(held.result())).message).toBe('"finance" refused to approve "pay": too much');
});

import { PermanentError } from "agent-reach";
import { expect, test } from "vitest";
import { aborted, untilState } from "../support/two-routers.ts";
import { button, link, panel, shows } from "./browser.ts";

export default function operating({ setUp }) {
  test("an operator finds why a task is stuck, and frees it", async (test) => {
    const { mesh, open } = await setUp(test);
    await mesh.serve({ name: "packer", capabilities: { "order.pack": () => "packed" } });
    await mesh.serve({ name: "shop", capabilities: { "order.place": (_, task) => task.call("order.pack", 1) } });
    await mesh.pause({ capability: "order.pack" });
    const order = await mesh.submit("order.place", 1, { labels: { order: "123" } });

    const page = await open("/tasks");
    await page.getByLabel("Label").fill("order=123");
    await page.getByLabel("State").selectOption("unfinished");
    await page.getByRole("row", { name: "order.place" }).getByRole("link").first().click();
    await shows(
      panel(page, "Why it waits"),
      /"order\.pack" (is|was) paused.* order\.place suspended.* order\.pack queued/is,
    );

    await link(page, "Open the capability").click();
    await button(page, "Resume").click();
    expect(await order.result()).toBe("packed");
    await page.goBack();
    await shows(panel(page, "Output"), '"packed"');
    await page.goBack();
    expect(await page.getByLabel("Label").inputValue()).toBe("order=123");
    await shows(page.getByRole("main"), "No task matches");
  });

  test("a person answers a question in a form made from its schema, and approves a task", async (test) => {
    const { mesh, open, as } = await setUp(test);
    const schema = {
      type: "object",
      required: ["amount"],
      properties: { amount: { type: "number", maximum: 50 }, note: { type: "string" } },
    };
    await mesh.config.apply([{ name: "pay.yaml", text: "{ kind: Policy, capability: refund.pay, approval: {} }" }]);
    const ask = async (_, task) => task.ask("How much shall be refunded?", { schema });
    await mesh.serve({ name: "clerk", capabilities: { "refund.ask": ask, "refund.pay": () => "paid" } });
    const page = await open("/inbox", (await as("finance", { answer: ["refund.*"] })).issued.token);
    await shows(page.getByRole("main"), "Nothing waits for an answer");

    const asking = await mesh.submit("refund.ask", null);
    await page.getByLabel("amount").fill("1,200");
    await button(page, "Answer").click();
    await shows(page.getByRole("alert"), '"amount" is 1,200; give a plain number');
    await page.getByLabel("amount").fill("60");
    await page.keyboard.press("Enter");
    await shows(page.getByRole("alert"), /amount.*50/);
    await page.getByLabel("amount").fill(" 40 ");
    await page.keyboard.press("Enter");
    expect(await asking.result()).toMatchObject({ value: { amount: 40 }, by: "finance" });

    const paying = await mesh.submit("refund.pay", { order: "A-17" });
    await shows(page.getByRole("article"), /Approval.*"A-17"/);
    await button(page, "Approve").click();
    expect(await paying.result()).toBe("paid");
  });

  test("an operator replays a dead letter, follows its new task, and drops another", async (test) => {
    const { mesh, open } = await setUp(test);
    let mended = false;
    function send(input) {
      if (!mended) throw new PermanentError(`no route to ${input}`);
      return `sent to ${input}`;
    }
    await mesh.serve({ name: "mailer", capabilities: { "mail.send": send } });
    for (const town of ["Leeds", "Ghent"]) await mesh.call("mail.send", town).catch(() => {});
    mended = true;

    const page = await open("/inbox");
    await link(page, /^Dead letters 2/).click();
    await button(page.getByRole("row", { name: "no route to Ghent" }), "Drop").click();
    await button(page.getByRole("dialog"), "Drop").click();
    await page.getByRole("row", { name: "no route to Ghent" }).waitFor({ state: "detached" });
    expect(await page.locator(":focus").getAttribute("aria-label")).toBe("Dead letters, as a table");
    await button(page.getByRole("row", { name: "no route to Leeds" }), "Replay").click();
    await link(page, "Follow the new task").click();
    await shows(panel(page, "Output"), "sent to Leeds");
    await shows(page.getByRole("main"), "Retry of");
    expect((await mesh.tasks({ state: "succeeded" })).tasks).toHaveLength(1);
    expect((await mesh.deadLetters.list()).total).toBe(0);
  });

  test("a reader follows a result's context chain to its source, and from there to all that builds on it", async (test) => {
    const { mesh, open } = await setUp(test);
    const write = (type, summary, content, parents = []) =>
      mesh.context.write({ type, summary, content, parents: parents.map(({ id }) => id) });
    const quote = await write("artifact", "the quote", { euros: 48_500 });
    const survey = await write("artifact", "the survey", { panels: 12 });
    const analysis = await write("partial_result", "the analysis", { euros: 84_500 }, [quote, survey]);
    await write("final_result", "the report", "Solar power costs too much", [analysis]);
    await write("note", "an invoice", "to be paid", [quote]);

    const page = await open("/context");
    await page.getByLabel("Words").fill("solar power");
    await page.keyboard.press("Enter");
    await shows(page.locator("tbody"), /^the report final_result[^\n]*ago$|^the report final_result.*now$/);
    await link(page, "the report").click();
    const graph = panel(page, "Lineage");
    await shows(graph, "4 entries");
    expect(await graph.locator(".edge").count()).toBe(3);
    await link(graph, /^the analysis/).click();
    await shows(panel(page, "Entry"), '"euros": 84500');
    await link(graph, /^the quote/).click();
    await page.reload();
    await shows(panel(page, "Entry"), '"euros": 48500');

    await link(page, "Open its lineage").click();
    await link(page, "What builds on it").click();
    await shows(graph, /the quote.*the analysis.*the report.*an invoice/);
  });

  test("a capability is found by words and tried, its progress followed, and its task canceled and retried", async (test) => {
    const { mesh, open } = await setUp(test);
    const properties = { count: { type: "integer" }, unit: { enum: ["kg", "t"] }, urgent: { type: "boolean" } };
    async function handler(_, task) {
      task.progress({ weighed: 1 });
      task.emit("still weighing");
      if (task.requestId === task.id) await aborted(task.signal);
      return "weighed";
    }
    const weigh = {
      description: "Finds the weight of parcels",
      input: { type: "object", required: ["count"], properties },
      handler,
    };
    await mesh.serve({ name: "scales", capabilities: { "depot.scale": weigh, "depot.sweep": () => null } });

    const page = await open(`/capabilities?q=${encodeURIComponent("what is my parcel's weight")}`);
    await link(page, "depot.scale").click();
    await page.getByLabel("count").fill("18446744073709551617");
    await page.getByLabel("unit").selectOption("t");
    await button(page, "Run").click();
    await shows(panel(page, "Try it"), /running.*\{"weighed":1\} still weighing/);

    await link(page, "Open the task").click();
    await shows(panel(page, "Input"), '{ "count": 18446744073709551617, "unit": "t" }');
    await button(page, "Cancel task").click();
    await button(page.getByRole("dialog"), "Cancel task").click();
    await button(page, "Retry").click();
    await shows(panel(page, "Output"), '"weighed"');
    expect((await mesh.tasks()).tasks.map(({ state }) => state)).toEqual(["succeeded", "canceled"]);
  });

  test("an agent is paused and resumed, and an instance drained", async (test) => {
    const { mesh, open } = await setUp(test);
    const agent = await mesh.serve({ name: "packer", version: "2.1.0", capabilities: { pack: () => "packed" } });
    const page = await open("/agents");
    await button(page, "Pause").click();
    await shows(page.locator("tbody"), /packer paused – 1 0 of 10 2\.1\.0 pack/);
    const held = await mesh.submit("pack", null);
    await untilState(held, "queued");

    await link(page, "packer").click();
    await button(page, "Resume").click();
    expect(await held.result()).toBe("packed");
    await button(page, "Drain").click();
    await button(page.getByRole("dialog"), "Drain").click();
    expect(await agent.closed).toBe("drained");
  });

  test("the overview shows a failing agent and its alert, and leads to the cause", async (test) => {
    const { mesh, open } = await setUp(test);
    const charge = (card) => (card % 2 ? "charged" : Promise.reject(new PermanentError("the bank is closed")));
    await mesh.serve({ name: "cashier", capabilities: { "card.charge": charge } });
    const page = await open("/");
    await shows(page.getByRole("main"), /No alert is open.*No calls in this time/);

    await Promise.allSettled(Array.from({ length: 40 }, (_, card) => mesh.call("card.charge", card)));
    await shows(page.getByRole("main"), /Failing: card\.charge.*100% 40 of 40 tasks.*50% 20 of 40 tasks/);
    await shows(panel(page, "Who calls whom"), /50% fail.*cashier agent, failing/);
    await link(panel(page, "Work by capability"), "50%").click();
    await expect.poll(() => page.getByRole("row", { name: "the bank is closed" }).count()).toBe(20);

    await page.setViewportSize({ width: 1280, height: 400 });
    await page.evaluate(() => new Promise((done) => addEventListener("scrollend", done) ?? scrollTo(0, 300)));
    await page.getByRole("row").nth(8).getByRole("link").first().click();
    await panel(page, "Attempts").waitFor();
    await page.goBack();
    await expect.poll(() => page.evaluate(() => scrollY)).toBe(300);
    await link(page, "Agents").click();
    await shows(page.locator("tbody"), /cashier \w+ 50%/);
  });

  test("the configuration's history has diffs, and the audit log has who changed it", async (test) => {
    const { mesh, open } = await setUp(test);
    for (const most of [3, 7]) {
      const text = `{ kind: Policy, capability: pack, concurrency: ${most}, breaker: { failures: 5 } }`;
      await mesh.config.apply([{ name: "pack.yaml", text }]);
    }
    await mesh.serve({ name: "packer", capabilities: { pack: () => null } });
    const page = await open("/config");
    await shows(page.locator("del, ins"), /^− concurrency: 3 \+ concurrency: 7$/);
    await link(page, /^Version 1/).click();
    await shows(panel(page, "Version 1"), /Policy pack added \+ kind: Policy/);

    await link(page, "Audit log").click();
    await page.getByLabel("Kind").selectOption("act");
    await expect.poll(() => page.getByRole("row", { name: "admin ApplyConfig succeeded" }).count()).toBe(2);
    await link(page, "Capabilities").click();
    await link(page, "pack").click();
    await shows(page.getByRole("main"), /Breaker closed.*concurrency: 7/);
  });
}

import { fromFailure } from "@agent-reach/protocol";
import { ContextService } from "@agent-reach/protocol/context";
import { RegistryService } from "@agent-reach/protocol/registry";
import { RouterService } from "@agent-reach/protocol/router";
import { describe, expect, test } from "vitest";
import { bareClient, cardOf, taskSpec } from "../support/bare-stubs.ts";
import { resultsOf, untilArchived } from "../support/fault-scenes.ts";
import { failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters();

/** Each means something in a subject, a key, a query or an object, or is what another would be once escaped. */
const names = ["a.b", "a%2Eb", "*", ">", " ", "翻译", "%", "{a}:b=c", `'"\\`, "__proto__", `${"译".repeat(85)}x`];
const forEachName = (use) => Promise.all(names.map(use));
/** Protobuf's maps are decoded into plain objects, which cannot have this one key. */
const asLabelName = (name: string) => (name === "__proto__" ? "constructor" : name);
const idsOf = (items) => items.map(({ id }) => id);

describe("names that mean something elsewhere", () => {
  test("keep namespaces apart", async () => {
    const { mesh, join } = await setUp();
    const spaces = await forEachName(async (namespace) => {
      const [caller, host] = await Promise.all(mesh.urls.map((url) => join({ url, namespace })));
      const agent = await host.serve({ name: "worker", capabilities: { where: () => namespace } });
      return { namespace, caller, agent };
    });
    await forEachName(async (namespace, i) => {
      const { caller, agent } = spaces[i];
      const handle = await caller.submit("where");
      expect(await handle.result()).toBe(namespace);
      const entry = await caller.context.write({});
      await untilArchived(mesh, namespace, [handle.id]);
      expect(idsOf((await caller.tasks()).tasks)).toEqual([handle.id]);
      expect(idsOf(await caller.agents())).toEqual([agent.id]);
      const neighbour = spaces.at(i - 1).caller;
      expect((await failureOf(neighbour.task(handle.id).get())).reason).toBe("NOT_FOUND");
      expect((await failureOf(neighbour.context.get(entry.id))).reason).toBe("NOT_FOUND");
    });
  });

  test("of agents, capabilities and tags route to their owner, and filter to it alone", async () => {
    const { caller, serve } = await setUp();
    const agents = await forEachName((name) => serve({ [name]: () => name, who: () => name }, { name, tags: [name] }));
    await forEachName(async (name, i) => {
      expect(await caller.call(name)).toBe(name);
      expect(await caller.call("who", null, { agent: name })).toBe(name);
      expect(await caller.call("who", null, { agentTags: [name] })).toBe(name);
      for (const filter of [{ name }, { capability: name }, { tags: [name] }]) {
        expect(await caller.agents(filter)).toMatchObject([{ id: agents[i].id, name, tags: [name] }]);
      }
      expect(await caller.capabilities(name)).toMatchObject([{ name, agent: name }]);
    });
  });

  test("filter tasks to their own, before and after those move to history", async () => {
    const { mesh, namespace, caller, serve } = await setUp();
    const finish = gate();
    const entriesOfLabels = (_input, { labels }) => finish.opened.then(() => Object.entries(labels).sort());
    const handles = await forEachName(async (name) => {
      await serve({ [name]: entriesOfLabels }, { name });
      const handle = await caller.submit(name, null, { labels: { [asLabelName(name)]: "name", value: name } });
      await untilState(handle, "running");
      return handle;
    });
    const expectOwnOnly = () =>
      forEachName(async (name, i) => {
        const labelled = [{ labels: { [asLabelName(name)]: "name" } }, { labels: { value: name } }];
        for (const filter of [{ capability: name }, { agent: name }, ...labelled]) {
          expect(idsOf((await caller.tasks(filter)).tasks), JSON.stringify(filter)).toEqual([handles[i].id]);
        }
      });

    await expectOwnOnly();
    finish.open();
    await forEachName(async (name, i) => {
      expect(await handles[i].result()).toEqual(Object.entries({ [asLabelName(name)]: "name", value: name }).sort());
    });
    await untilArchived(mesh, namespace, idsOf(handles));
    await expectOwnOnly();
  });

  test("are refused by the SDK where the wire would drop them", async () => {
    const { caller } = await setUp();
    const labels = JSON.parse('{ "__proto__": "x" }');
    for (const use of [() => caller.submit("any", null, { labels }), () => caller.tasks({ labels })]) {
      expect(await failureOf(use())).toMatchObject({
        reason: "INVALID_ARGUMENT",
        message: expect.stringMatching(/__proto__/),
      });
    }
  });

  test("as keys each name a child of their own", async () => {
    const { caller, serve } = await setUp();
    await serve({
      echo: (name) => name,
      parent: (_input, task) => forEachName((key) => task.call("echo", key, { key })),
    });
    expect(await caller.call("parent")).toEqual(names);
  });

  test("as idempotency and ordering keys neither join nor hold up another's task", async () => {
    const { caller, serve } = await setUp();
    const finish = gate();
    await serve({ hold: (name) => finish.opened.then(() => name) }, { concurrency: 2 * names.length });
    const submit = (name) => caller.submit("hold", name, { idempotencyKey: name, orderingKey: name });
    const handles = await forEachName(submit);
    await Promise.all(handles.map((handle) => untilState(handle, "running")));
    const behind = await forEachName((name) => caller.submit("hold", name, { orderingKey: name }));
    for (const handle of behind) expect((await handle.get()).state).toBe("waiting");
    expect(idsOf(await forEachName(submit))).toEqual(idsOf(handles));
    finish.open();
    expect(await resultsOf([...handles, ...behind])).toEqual([...names, ...names]);
  });

  test("of identities, entry types and entry tags come back as they were", async () => {
    const { caller, join, serve } = await setUp();
    await serve({ whoCalls: (_input, task) => task.caller });
    await forEachName(async (name) => {
      const client = await join({ identity: name });
      expect(await client.call("whoCalls")).toBe(name);
      const { id } = await client.context.write({ type: name, tags: [name] });
      expect(await caller.context.get(id)).toMatchObject({ type: name, tags: [name], author: name });
    });
  });

  test("work in every field at once through bare stubs", async () => {
    const { mesh } = await setUp();
    await forEachName(async (name) => {
      const [caller, host] = mesh.urls.map((url) => bareClient(url, { namespace: name, identity: name }));
      const agent = await host.attach(cardOf(name, name, { tags: [name] }));
      const given = { id: "named", type: name, tags: [name], project: name, visibleTo: { names: [name] } };
      await caller.unary(ContextService.method.writeEntries, { entries: [given] });
      const { entry } = await caller.unary(ContextService.method.getEntry, { id: given.id });
      expect(entry).toMatchObject({ ...given, author: name });
      const labels = { [asLabelName(name)]: name };
      const task = taskSpec(name, "null", { selector: { agent: name, agentTags: [name] }, labels });
      const called = caller.call(task);
      const assignment = await agent.assignmentOf(task.id);
      agent.answer(assignment, "1");
      expect((await called).output.body.value).toBe("1");
      expect(assignment).toMatchObject({ capability: name, caller: name });
      expect(Object.entries(assignment.labels)).toEqual(Object.entries(labels));
      const filter = { capability: name, agent: name, labels };
      expect(idsOf((await caller.unary(RouterService.method.listTasks, { filter })).tasks)).toEqual([task.id]);
    });
  });
});

/** Empty, these are not names: on the wire that means "not given", and a label may have no value. */
const optionalOnTheWire = /selector's agent|filter's (agent|capability)|entry's type|label's value| key|on completion/;

function sdkFields({ caller, join, serve }) {
  const call = (options) => caller.call("echo", 1, options);
  return {
    namespace: (namespace) => join({ namespace }),
    identity: (identity) => join({ identity }),
    "card's name": (name) => serve({ other: () => 1 }, { name }),
    "card's capability": (name) => serve({ [name]: () => 1 }),
    "card's tag": (tag) => serve({ other: () => 1 }, { tags: [tag] }),
    "task's capability": (name) => caller.call(name),
    "selector's agent": (agent) => call({ agent }),
    "selector's tag": (tag) => call({ agentTags: [tag] }),
    "label's name": (name) => call({ labels: { [name]: "x" } }),
    "label's value": (x) => call({ labels: { x } }),
    key: async (key) => {
      const refusal = await caller.call("keyed", key);
      if (refusal) throw refusal;
    },
    "idempotency key": (idempotencyKey) => call({ idempotencyKey }),
    "ordering key": (orderingKey) => call({ orderingKey }),
    "capability to call on completion": (onComplete) => call({ onComplete }),
    "entry's type": (type) => caller.context.write({ type }),
    "entry's tag": (tag) => caller.context.write({ tags: [tag] }),
    "task filter's capability": (capability) => caller.tasks({ capability }),
    "task filter's agent": (agent) => caller.tasks({ agent }),
    "task filter's label's name": (name) => caller.tasks({ labels: { [name]: "x" } }),
    "task filter's label's value": (x) => caller.tasks({ labels: { x } }),
    "instance filter's agent": (name) => caller.agents({ name }),
    "instance filter's capability": (capability) => caller.agents({ capability }),
    "instance filter's tag": (tag) => caller.agents({ tags: [tag] }),
    "offering filter's capability": (name) => caller.capabilities(name),
  };
}

function bareFields({ mesh, namespace }) {
  const as = (who) => bareClient(mesh.urls[0], { namespace, ...who });
  const bare = as({});
  const call = (rest) => bare.call(taskSpec("echo", "1", rest));
  async function write(entry) {
    const { results } = await bare.unary(ContextService.method.writeEntries, { entries: [entry] });
    if (results[0].error) throw fromFailure(results[0].error);
  }
  const tasks = (filter) => bare.unary(RouterService.method.listTasks, { filter });
  const instances = (filter) => bare.unary(RegistryService.method.listInstances, { filter });
  return {
    namespace: (name) => as({ namespace: name }).call(taskSpec("echo")),
    "stream's namespace": (name) => as({ namespace: name }).attach(cardOf("bare", "other")),
    identity: (identity) => as({ identity }).call(taskSpec("echo")),
    "stream's identity": (identity) => as({ identity }).exchange(),
    "card's name": (name) => bare.attach(cardOf(name, "other")),
    "card's capability": (name) => bare.attach(cardOf("bare", name)),
    "card's tag": (tag) => bare.attach(cardOf("bare", "other", { tags: [tag] })),
    "task's capability": (capability) => call({ capability }),
    "selector's agent": (agent) => call({ selector: { agent } }),
    "selector's tag": (tag) => call({ selector: { agentTags: [tag] } }),
    "label's name": (name) => call({ labels: { [name]: "x" } }),
    "label's value": (x) => call({ labels: { x } }),
    "idempotency key": (idempotencyKey) => call({ idempotencyKey }),
    "ordering key": (orderingKey) => call({ orderingKey }),
    "capability to call on completion": (onComplete) => call({ onComplete }),
    "entry's type": (type) => write({ type }),
    "entry's tag": (tag) => write({ tags: [tag] }),
    "entry's reader": (name) => write({ visibleTo: { names: [name] } }),
    "task filter's capability": (capability) => tasks({ capability }),
    "task filter's agent": (agent) => tasks({ agent }),
    "task filter's label's name": (name) => tasks({ labels: { [name]: "x" } }),
    "task filter's label's value": (x) => tasks({ labels: { x } }),
    "instance filter's agent": (agent) => instances({ agent }),
    "instance filter's capability": (capability) => instances({ capability }),
    "instance filter's tag": (tag) => instances({ tags: [tag] }),
    "offering filter's capability": (name) => bare.unary(RegistryService.method.listCapabilities, { name }),
  };
}

describe.each([
  ["the SDK", sdkFields, /label's value/],
  ["bare stubs", bareFields, optionalOnTheWire],
])("through %s, every field refuses", (_client, fieldsOf, mayBeEmpty) => {
  test.each([
    ["a newline", "a\r\nPUB b 0\n", "INVALID_ARGUMENT", /"a\\r\\nPUB b 0\\n".*control character/],
    ["a NUL", "a\0b", "INVALID_ARGUMENT", /"a\\u0000b".*control character/],
    ["an empty name", "", "INVALID_ARGUMENT", /empty/],
    ["5,000 bytes", "x".repeat(5000), "TOO_LARGE", /^.{0,300}5000 bytes.*256/],
    ["one byte too many", `${"译".repeat(85)}xx`, "TOO_LARGE", /257 bytes.*256/],
  ])("%s, and other clients notice nothing", async (_what, name, reason, message) => {
    const scene = await setUp();
    const finish = gate<string>();
    const keyed = (key, task) =>
      task.call("echo", null, { key }).catch(({ reason, message, retryable }) => ({ reason, message, retryable }));
    const agent = await scene.serve({ echo: (input) => input, wait: () => finish.opened, keyed });
    const bystander = await scene.caller.submit("wait");
    await untilState(bystander, "running");

    const refusal = { reason, retryable: false, message: expect.stringMatching(message) };
    for (const [field, use] of Object.entries(fieldsOf(scene))) {
      // This client sends no header for an empty namespace. principal.test.ts has one that is empty.
      if (name === "" && fieldsOf === bareFields && field.endsWith("namespace")) continue;
      const outcome = await use(name).then(
        () => ({ worked: true }),
        (error) => error,
      );
      expect.soft(outcome, field).toMatchObject(name === "" && mayBeEmpty.test(field) ? { worked: true } : refusal);
    }

    finish.open("undisturbed");
    expect(await bystander.result()).toBe("undisturbed");
    expect((await bystander.get()).attempts).toHaveLength(1);
    expect(idsOf(await scene.caller.agents())).toEqual([agent.id]);
  });
});

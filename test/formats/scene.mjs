// Fills a mesh with some of everything that it stores, and notes what a later version must find there.
import { setTimeout } from "node:timers/promises";
import * as sdk from "../../dist/index.js";
import { perform } from "./calls.mjs";
import { adminToken, capabilitiesOf } from "./surroundings.mjs";

/** So that what takes minutes in earnest is over in seconds. */
export const haste = {
  REACH_PARK_AFTER_MS: "100",
  REACH_ALERT_HOLD_MS: "100",
  REACH_UNTAKEN_ALERT_MS: "20000",
  REACH_RATE_WINDOW_MS: "300",
  REACH_RECONCILE_MS: "2000",
  REACH_CLEAN_UP_MS: "1000",
  REACH_TRANSIENT_RETENTION_MS: "1",
  REACH_TOTALS_FLUSH_MS: "200",
  REACH_MAX_HOPS: "2",
};

/** Longer than the rest of the scene, and short enough to wait for in a test that runs at once. */
const soonMs = 20_000;

export async function until(what, holds) {
  const deadline = Date.now() + 60_000;
  while (!(await holds())) {
    if (Date.now() > deadline) throw new Error(`the scene waited in vain for ${what}`);
    await setTimeout(100);
  }
}

export class Scene {
  /** Calls that change nothing; calls that let the work go on; and how each unfinished task must then end. */
  notes = { reads: [], acts: [], endings: [] };

  static async start(url, gatewayUrl) {
    const scene = Object.assign(new Scene(), { url, gatewayUrl });
    scene.mesh = await sdk.connect({ url, token: adminToken });
    return scene;
  }

  /** `changing` names the members, at any depth, that depend on when it is read. */
  async read(chain, changing = []) {
    const stable = (name, value) => (changing.includes(name) ? undefined : value);
    const gives = JSON.parse(JSON.stringify(await perform(this.mesh, chain), stable));
    this.notes.reads.push({ chain, gives });
    return gives;
  }

  act(chain, gives = {}) {
    this.notes.acts.push({ chain, gives });
  }

  async finish(capability, input, options) {
    const handle = await this.mesh.submit(capability, input, options);
    await handle.result().catch(() => {});
    await this.read(["task", [handle.id], "get", []], ["spent"]);
    return handle;
  }

  /** Leaves a task in `state`, which a later version must bring to `ending`. */
  async leave(state, capability, input, options, ending = { output: input }, mesh = this.mesh) {
    const handle = await mesh.submit(capability, input, options);
    const parked = ({ attempts }) => attempts.at(-1)?.outcome === "parked";
    await until(`${capability} to be ${state}`, async () => {
      const task = await this.mesh.task(handle.id).get();
      return state === "parked" ? parked(task) : task.state === state;
    });
    this.expect(handle.id, capability, state, ending);
    return handle;
  }

  expect(id, capability, was, ending) {
    this.notes.endings.push({ id, was, gives: { capability, state: "succeeded", ...ending } });
  }

  async serve(config, kill) {
    const { mesh } = this;
    const last = (_, { id }) => {
      this.expect(id, "last", "assigned", { output: "opened" });
      return kill();
    };
    const card = { version: "1.0.0", tags: ["text"], concurrency: 50, drainOnSigterm: false, onError() {} };
    await mesh.serve({ ...card, name: "worker", capabilities: { ...capabilitiesOf("written", sdk), last } });
    const unserved = { later() {}, forsaken() {} };
    await (await mesh.serve({ ...card, name: "absentee", capabilities: unserved })).close();
    await mesh.config.apply([{ name: "config.yaml", text: config }]);
    await until(
      "the workflow and the action",
      async () => (await mesh.agents({ status: ["idle", "busy"] })).length === 3,
    );
    await this.read(["config", "get", []]);
    await this.read(["config", "history", []]);
    await this.read(["capabilities", ["echo"]], ["liveInstances", "lastSeenAt"]);
    await this.read(["schedules", []], ["nextAt", "last"]);
  }

  async identities() {
    const { tokens } = this.mesh;
    const clerk = await tokens.create("clerk", { call: ["*"], answer: ["*"], read: ["tasks"], note: "answers" });
    await tokens.revoke((await tokens.create("leaver", { serve: ["text.*"] })).id);
    this.notes.token = clerk.token;
    this.clerk = await sdk.connect({ url: this.url, token: clerk.token });
    await this.clerk.tokens.list().catch(() => {});
    await this.read(["tokens", "list", [{ all: true }]]);
  }

  async context() {
    const { mesh } = this;
    const { context } = mesh;
    const goal = await context.write({
      type: "task_goal",
      content: "Count the ships 船",
      project: "port",
      tags: ["sea"],
    });
    const chart = new File(["a chart of the port"], "chart.txt", { type: "text/plain" });
    const found = { parents: [goal.id], project: "port", summary: "Three ships", retention: "project" };
    const result = await context.write({ ...found, type: "final_result", content: { ships: 3, chart } });
    const secret = await context.write({ content: "for the clerk", parents: [result.id], visibleTo: ["clerk"] });
    await context.erase(secret.id);
    await context.write({ content: "kept", project: "old" });
    await mesh.closeProject("old");
    const board = mesh.board("port");
    await board.set("berth", { ship: "Ada" });
    await board.set("berth", { ship: "Grace" }, { ifVersion: 1 });
    await board.set("tide", "high");
    await board.delete("tide");
    await this.read(["context", "chain", [secret.id]]);
    const { next } = await this.read(["context", "search", ["ships", { limit: 1 }]], ["warning"]);
    await this.read(["context", "search", ["ships", { limit: 1, page: next }]]);
    await this.read(["context", "search", ["船"]]);
    await this.read(["board", ["port"], "list", []]);
    await this.read(["board", ["port"], "history", ["tide"]]);
    await this.read(["projects", []]);
    this.entryId = result.id;
    this.notes.exported = { chain: ["context", "chain", [result.id]] };
    this.notes.exported.gives = await perform(mesh, this.notes.exported.chain);
  }

  async history() {
    const { mesh, entryId } = this;
    const file = new File(["some bytes"], "note.txt", { type: "text/plain" });
    const options = { labels: { order: "123" }, context: entryId, session: "talk", idempotencyKey: "once" };
    const first = await this.finish("echo", { word: "é", secret: "hush" }, options);
    await first.feedback(0.9);
    this.act(["submit", ["echo", { word: "é", secret: "hush" }, options], "id"], first.id);
    this.act(["call", ["echo", { word: "again" }, { session: "talk" }]], { word: "again" });
    await this.finish("echo", { file });
    await this.finish("echo", {});
    await this.finish("cached", "question", { context: entryId });
    this.act(["call", ["cached", "question", { context: entryId }]], "written");
    const chatter = await this.finish("chatter", null, { budget: { tokens: 100 } });
    await this.read(["task", [chatter.id], "watch", []]);
    const refused = await this.finish("refuse", { file }, { context: entryId });
    await (await mesh.retry(refused.id)).result().catch(() => {});
    await this.finish("hang", null, { timeoutMs: 50, maxAttempts: 1 });
    const broken = await this.finish("broken", "mended", { maxAttempts: 1 });
    this.act(["deadLetters", "replay", [broken.id], "result", []], "mended");
    const runaway = await this.finish("recurse", 0);
    await this.read(["trace", [runaway.id]]);
    // Too long to be stored with its record.
    await this.leave("queued", "later", "long ".repeat(220));
    const canceled = await mesh.submit("later", "never");
    await canceled.cancel("not wanted");
    await this.read(["task", [canceled.id], "get", []]);
    await this.read(["tasks", [{ labels: { order: "123" } }]]);
    await this.read(["deadLetters", "list", [{ capability: "broken" }]], ["total"]);
    await until("the audit log", async () => (await perform(mesh, ["audit", [{ kind: "refusal" }]])).length > 0);
    await this.read(["audit", [{ act: "CreateToken" }]]);
    await this.read(["audit", [{ trace: (await first.get()).traceId }]]);
    const submitted = await fetch(`${this.gatewayUrl}/v1/tasks/${chatter.id}`, {
      headers: { authorization: `Bearer ${adminToken}` },
    });
    this.notes.eventsPath = (await submitted.json()).eventsUrl.slice(this.gatewayUrl.length);
  }

  async notices() {
    const { mesh } = this;
    let heard = false;
    const subscription = await mesh.subscribe("ship.*", () => (heard = true), { group: "harbour" });
    await mesh.publish("ship.left", "heard before");
    await until("a notice", () => heard);
    await subscription.close();
    const { id } = await mesh.publish("ship.came", { name: "Ada" }, { idempotencyKey: "ada" });
    this.act(["publish", ["ship.came", { name: "Ada" }, { idempotencyKey: "ada" }]], { id, duplicate: true });
    this.notes.notice = {
      pattern: "ship.*",
      group: "harbour",
      gives: { id, topic: "ship.came", data: { name: "Ada" } },
    };
  }

  async unfinished(outside) {
    const { mesh } = this;
    const queued = await this.leave("queued", "later", "low", { priority: "low", agentTags: ["text"] });
    await this.leave("queued", "later", "first", { orderingKey: "line", context: this.entryId, onComplete: "phase" });
    await this.leave("waiting", "later", "second", { orderingKey: "line" });
    await this.leave("waiting", "echo", { after: "low" }, { dependsOn: [queued.id] });
    await this.leave("running", "hang", null, { maxAttempts: 10 }, { output: "opened" });
    const durable = (more) => ({ output: { step: "written", answer: null, child: null, ...more } });
    await this.leave("parked", "durable", { call: "later" }, { budget: { tasks: 9 } }, durable({ child: "child" }));
    const lost = { state: "failed", error: { reason: "AGENT_LOST" } };
    await this.leave("suspended", "durable", { call: "later" }, { delivery: "at_most_once" }, lost);
    await this.leave("parked", "durable", { ask: "Which berth?" }, {}, durable({ answer: "nine" }));
    await this.leave("waiting", "approved", "may I");
    const { questions } = await mesh.questions();
    for (const { id } of questions) await this.read(["question", [id]]);
    this.notes.answers = questions.map(({ id, kind }) => [id, kind === "approval" ? { approved: true } : "nine"]);
    await this.leave("parked", "flow", { words: ["a", "b"] }, {}, { output: { first: "written", each: ["a", "b"] } });
    await this.leave("parked", "book", {}, {}, { output: { state: "booked" } });
    this.notes.callbackPath = new URL(outside.callbacks[0]).pathname;

    await mesh.pause({ capability: "paused" });
    await this.leave("queued", "paused", "at last");
    await this.read(["pauses", []]);
    this.act(["resume", [{ capability: "paused" }]]);

    const items = ["phase", "later"].map((capability) => ({ capability, input: "item", key: capability }));
    const [done] = await mesh.submitMany(items, { batch: "lot", budget: { tasks: 5 } });
    await done.result();
    await this.read(["batch", ["lot"], "status", []]);
    this.act(["batch", ["lot"], "wait", []], { total: 2, succeeded: 2 });
    this.act(["batch", ["lot"], "results", []], [{ output: "written" }, { output: "item" }]);
  }

  async watchfulness() {
    const { mesh, clerk } = this;
    await clerk.call("surging", 0);
    // A caller is judged only once it has been known for five windows.
    await setTimeout(10 * Number(haste.REACH_RATE_WINDOW_MS));
    await until("a surge", async () => {
      await clerk.submitMany(Array(8).fill({ capability: "surging", input: 0 }));
      await setTimeout(1500);
      return (await mesh.heldCallers()).length > 0;
    });
    await this.leave("waiting", "surging", "held", {}, undefined, clerk);
    await this.read(["heldCallers", []]);
    this.act(["releaseCaller", ["clerk"]], [{ capability: "surging" }]);
    await until("an alert", async () => (await mesh.alerts())[0]?.kind === "no_agent");
    await this.read(["alerts", [], 0], ["value", "message", "nextStep", "taskId"]);
    await until("a probe", async () => (await mesh.profiles({ capability: "echo" }))[0]?.verified);
    await this.read(
      ["profiles", [{ capability: "chatter" }]],
      ["attempts", "ratings", "updatedAt", "successRate", "latencyMs", "cost"],
    );
    await this.read(["totals", [{ capability: "chatter", spanMs: 3650 * 86_400_000 }], "rows"], ["waitMs", "runMs"]);
    await fetch(`${this.gatewayUrl}/metrics`, { headers: { authorization: `Bearer ${adminToken}` } });
  }

  async timers() {
    const slept = { output: { step: "written", answer: null, child: null } };
    await this.leave("parked", "durable", { sleepMs: soonMs }, {}, slept);
    await this.leave("waiting", "echo", { late: true }, { delayMs: soonMs });
  }

  /** With the hub's database and the bus away, what would pass on in a moment stays in the store. */
  async outage() {
    await this.clerk.pause({ everything: true }).catch(() => {});
    const asker = await this.mesh.submit("durable", { ask: "Anybody there?" });
    const { id } = await this.mesh.submit("refuse");
    this.expect(id, "refuse", "failed", { state: "failed", error: { details: { phase: "written" } } });
    this.act(["task", [asker.id], "cancel", []], "canceled");
    await this.mesh.submit("forsaken");
  }

  /** Its handler kills the mesh, before that has stored that the task runs. */
  last() {
    this.mesh.submit("last", null, { maxAttempts: 10 }).catch(() => {});
  }
}

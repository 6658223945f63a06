import { createHash, randomBytes } from "node:crypto";
import { Readable, Writable } from "node:stream";
import { Channel } from "@agent-reach/protocol";
import { BlobService } from "@agent-reach/protocol/blob";
import { expect, test } from "vitest";
import { adminToken, type Scene } from "./scene.ts";

const denied = (message = /./) => ({ reason: "PERMISSION_DENIED", message: expect.stringMatching(message) });
const reasonOf = (work) =>
  work.then(
    () => "allowed",
    (error) => error.reason,
  );
const contents = (entries) => entries.map((entry) => (entry.hidden ? "hidden" : entry.content));
const found = async (mesh, query = "", options = {}) =>
  contents((await mesh.context.search(query, options)).entries).sort();
const uses = (project) => ({ read: [`context:${project}`], write: [`context:${project}`] });

async function exported(mesh, options) {
  let text = "";
  const sink = new Writable({
    write(chunk, _, done) {
      text += chunk;
      done();
    },
  });
  await mesh.context.export(sink, options);
  return text;
}

export function testContextRights(scene: Scene) {
  test.concurrent("a reader sees the projects that its patterns name, and other entries as hidden ones", async (context) => {
    const { admin, as } = await scene.namespace(context);
    const projects = [undefined, "acme", "acme.eu", "acme.eu.north", "a+(b).x", "aab.x", "acmeXeu", "lab.x.y"];
    const ids = [];
    for (const project of projects) {
      ids.push((await admin.context.write({ content: `pear ${project}`, project, parents: ids.slice(-1) })).id);
    }
    const reader = await as("reader", { read: ["context:acme.*", "context:a+(b).*", "context:lab.**"] }, 1);
    const readable = ["pear a+(b).x", "pear acme.eu", "pear lab.x.y"];

    const chain = contents(await reader.context.chain(ids.at(-1)));
    expect(chain.filter((content) => content !== "hidden").sort()).toEqual(readable);
    expect(chain).toHaveLength(projects.length);
    expect(await found(reader)).toEqual(readable);
    expect(await found(reader, "pear acme")).toContain("pear acme.eu");
    expect(await found(reader, "north undefined")).toEqual([]);
    const page = await reader.context.search("pear", { limit: 3 });
    expect(page.next).toBeUndefined();
    expect(contents(await reader.context.descendants(ids[4]))).toEqual(["hidden", "hidden", "pear lab.x.y"]);
    const { text } = await reader.context.assemble(ids.at(-1), { maxTokens: 2000 });
    expect(text.match(/pear [^\s"]+/g).sort()).toEqual(readable);
    expect((await reader.projects()).map(({ name }) => name)).toEqual(["a+(b).x", "acme.eu", "lab.x.y"]);
    await expect(reader.context.get(ids[0])).rejects.toMatchObject(denied(/--read context/));
    const refusal = await reader.context.get(ids[1]).catch((error) => error);
    expect(refusal).toMatchObject(denied());
    expect(refusal.message).not.toContain("acme");
  });

  test.concurrent("nobody writes outside their projects, or builds on, erases or guesses at what they cannot read", async (context) => {
    const { admin, as } = await scene.namespace(context);
    const secret = await admin.context.write({ id: "bid", content: 7, project: "rival" });
    const shared = await admin.context.write({ content: "terms", project: "shared" });
    const addressed = await admin.context.write({ content: "x", project: "acme", visibleTo: ["auditor"] });
    const { context: own } = await as("clerk", { admin: ["context:acme"], read: ["context:shared"] });

    const note = await own.write({ content: "mine", project: "acme", parents: [shared.id] });
    expect(note.author).toBe("clerk");
    expect((await own.write({ parents: [note.id] })).project).toBe("acme");
    await expect(own.write({ project: "rival" })).rejects.toMatchObject(denied(/--write context:rival/));
    await expect(own.write({ parents: [shared.id] })).rejects.toMatchObject(denied(/--write context:shared/));
    await expect(own.write({})).rejects.toMatchObject(denied(/give the entry a project/));
    for (const { id } of [secret, addressed]) {
      await expect(own.write({ project: "acme", parents: [id] })).rejects.toMatchObject(denied(/parent entry/));
      await expect(own.erase(id)).rejects.toMatchObject(denied(/hidden/));
    }
    await expect(own.erase(shared.id)).rejects.toMatchObject(denied(/--admin context:shared/));
    await own.erase(note.id);

    // Not even under the author's name.
    const namesake = await as("trader", uses("rival"));
    await namesake.context.write({ id: "offer", content: 7, project: "rival" });
    const guesser = await as("trader", uses("acme"));
    const guess = (content) => guesser.context.write({ id: "offer", content, project: "rival" }).catch(String);
    expect(await guess(7)).toMatch(/already stored; /);
    expect(await guess(8)).toBe(await guess(7));

    const logger = await as("logger", { write: ["context:acme"] });
    const line = { id: "line", content: 1, project: "acme" };
    await logger.context.write(line);
    expect(await reasonOf(logger.context.get("line"))).toBe("PERMISSION_DENIED");
    expect((await logger.context.write(line)).id).toBe("line");
  });

  test.concurrent("boards, closing, export and import go by the project", async (context) => {
    const { admin, as } = await scene.namespace(context);
    const base = await admin.context.write({ content: "rival's", project: "rival" });
    await admin.context.write({ content: "acme's", project: "acme", parents: [base.id] });
    for (const project of ["acme", "rival"]) await admin.board(project).set("k", project);
    const owner = await as("owner", { admin: ["context:acme"], read: ["context:shared"] });

    expect((await owner.board("acme").get("k")).value).toBe("acme");
    expect(await owner.board("shared").list()).toEqual([]);
    const board = owner.board("rival");
    const refused = [
      board.get("k"),
      board.list(),
      board.history("k"),
      board.watch({ after: 0 })[Symbol.asyncIterator]().next(),
      board.delete("k"),
      owner.board("shared").set("k", 1),
      owner.closeProject("rival"),
      owner.reopenProject("shared"),
      exported(owner, {}),
      exported(owner, { project: "rival" }),
      exported(owner, { ids: [base.id] }),
    ];
    expect(await Promise.all(refused.map(reasonOf))).toEqual(refused.map(() => "PERMISSION_DENIED"));

    const own = await exported(owner, { project: "acme" });
    expect(own).toContain("acme's");
    expect(own).not.toContain("rival");
    const elsewhere = await scene.namespace(context);
    const importer = await elsewhere.as("owner", { admin: ["context:acme"] });
    await importer.context.import(Readable.from([own]));
    expect(await found(importer)).toEqual(["acme's"]);
    for (const options of [{ project: "rival" }, { ids: [base.id] }]) {
      const theirs = Readable.from([await exported(admin, options)]);
      await expect(importer.context.import(theirs)).rejects.toMatchObject(denied(/--admin context:rival/));
    }
    await owner.closeProject("acme");
  });

  test.concurrent("a handler needs no right for its project, its entry's lineage and its tree's work, and has no more", async (context) => {
    const { admin, as } = await scene.namespace(context);
    const loose = await admin.context.write({ content: "loose" });
    const source = await admin.context.write({ content: "source", project: "library" });
    await admin.context.write({ content: "shelf", project: "library" });
    await admin.context.write({ content: "sibling", project: "acme" });
    const goal = await admin.context.write({ content: "goal", project: "acme", parents: [source.id] });
    const helper = await as("helper", { serve: ["note"] }, 1);
    const note = async () => (await helper.context.write({ content: "noted" })).id;
    await helper.serve({ name: "helper", capabilities: { note } });
    const lead = await as("lead", { serve: ["lead"], call: ["note"] });
    async function work(_, task) {
      const noted = await lead.context.get(await task.call("note"));
      const { project } = await lead.context.write({ content: "led", parents: [noted.id] });
      const others = [
        lead.context.get(loose.id),
        lead.context.write({ project: "library" }),
        lead.context.write({ parents: [loose.id] }),
        lead.board("library").get("k"),
        task.call("note", null, { project: "library" }),
        task.call("note", null, { context: loose.id }),
      ];
      const refusals = [...new Set(await Promise.all(others.map(reasonOf)))];
      const board = await reasonOf(
        lead
          .board("acme")
          .set("k", 1)
          .then(() => lead.board("acme").list()),
      );
      return { author: noted.author, project, seen: await found(lead), refusals, board };
    }
    await lead.serve({ name: "lead", capabilities: { lead: work } });

    const common = { author: "helper", refusals: ["PERMISSION_DENIED"] };
    expect(await admin.call("lead", null, { context: goal.id })).toEqual({
      ...common,
      project: "acme",
      seen: ["goal", "led", "noted", "sibling", "source"],
      board: "allowed",
    });
    for (let run = 0; run < 2; run++) {
      expect(await admin.call("lead")).toEqual({ ...common, seen: ["led", "noted"], board: "PERMISSION_DENIED" });
    }
    expect(await found(lead)).toEqual([]);
  });

  test.concurrent("a caller gives a task no more of the context than it has itself", async (context) => {
    const { admin, as } = await scene.namespace(context);
    const source = await admin.context.write({ content: "source", project: "library" });
    const goal = await admin.context.write({ content: "goal", project: "acme", parents: [source.id] });
    const agent = await as("agent", { serve: ["*"], call: ["look"] });
    let failures = 0;
    const capabilities = {
      look: async (_, task) => ({ project: task.project, chain: contents(await agent.context.chain(task.context.id)) }),
      pass: (_, task) => task.call("look"),
      async flaky(_, task) {
        await task.step("draft", async () => (await agent.context.write({ content: "draft" })).id);
        if (failures++ === 0) throw new Error("once");
        return contents(await agent.context.chain((await agent.context.write({ content: "final" })).id));
      },
    };
    await agent.serve({ name: "agent", capabilities });
    const call = ["look", "pass", "flaky"];
    const reader = await as("reader", { call, read: ["context:acme"] }, 1);
    const member = await as("member", { call, read: ["context:acme", "context:library"], write: ["context:acme"] });
    const carrying = { context: goal.id };

    expect(await member.call("pass", null, carrying)).toEqual({ project: "acme", chain: ["source", "goal"] });
    expect(await reader.call("pass", null, carrying)).toEqual({ chain: ["hidden", "goal"] });
    await expect(reader.call("look", null, { context: source.id })).rejects.toMatchObject(denied(/hidden/));
    await expect(reader.call("look", null, { project: "acme" })).rejects.toMatchObject(denied(/--write context:acme/));

    const first = await reader.submit("flaky", null, { ...carrying, maxAttempts: 1 });
    await expect(first.result()).rejects.toThrow("once");
    expect(await (await reader.retry(first.id)).result()).toEqual(["hidden", "goal", "draft", "final"]);
  });

  test.concurrent("a handler's watch of its board ends with its attempt", async (context) => {
    const { admin, as } = await scene.namespace(context);
    const agent = await as("agent", { serve: ["peek"] });
    await admin.board("acme").set("k", 1);
    let changes: AsyncIterator<{ value: unknown }>;
    async function peek() {
      changes = agent.board("acme").watch({ after: 0 })[Symbol.asyncIterator]();
      return (await changes.next()).value.value;
    }
    await agent.serve({ name: "agent", capabilities: { peek } });
    expect(await admin.call("peek", null, { project: "acme" })).toBe(1);
    await admin.board("acme").set("k", 2);
    expect(await reasonOf(changes.next())).toBe("CANCELED");
  });

  test.concurrent("an entry's file is not found by its hash, and a task's not in another namespace", async (context) => {
    const [here, there] = [await scene.namespace(context), await scene.namespace(context)];
    const [kept, sent] = [randomBytes(64), randomBytes(64)];
    await here.admin.context.write({ content: kept });
    await here.admin.serve({ name: "sink", capabilities: { take: () => null } });
    await here.admin.call("take", sent);
    const channel = new Channel("the router", scene.mesh.urls[0], { token: () => adminToken });
    context.onTestFinished(() => channel.close());
    const read = (bytes, { name }) => {
      const blobId = createHash("sha256").update(bytes).digest("hex");
      return reasonOf(
        channel.unary(BlobService.method.readChunk, { blobId }, { principal: { namespace: name, identity: "x" } }),
      );
    };
    expect([await read(sent, here), await read(sent, there), await read(kept, here)]).toEqual([
      "allowed",
      "NOT_FOUND",
      "NOT_FOUND",
    ]);
  });

  test.concurrent("a workflow's decision is written with the orchestrator's key", async (context) => {
    const { admin, as } = await scene.namespace(context);
    const voter = await as("voter", { serve: ["review"] });
    await voter.serve({ name: "voter", capabilities: { review: () => "approve" } });
    await admin.config.apply([
      { name: "judge.yaml", text: "kind: Workflow\nname: judge\nsteps:\n  vote: { decide: review }\n" },
    ]);
    const caller = await as("caller", { call: ["judge", "review"], ...uses("acme") });
    const goal = await caller.context.write({ content: "goal", project: "acme" });
    await caller.call("judge", null, { context: goal.id });
    expect(await caller.context.descendants(goal.id)).toMatchObject([{ type: "decision", project: "acme" }]);
    await caller.call("judge");
  });

  test.concurrent("a run has a project of its steps', or of a notice's, only by its caller's rights", async (context) => {
    const { admin, as } = await scene.namespace(context);
    const agent = await as("agent", { serve: ["*"], publish: ["news"] });
    const projects = {};
    const capabilities = {
      review: () => "approve",
      announce: () => agent.publish("news", null).then(() => null),
      report: (applier, task) => Object.assign(projects, { [applier]: task.project ?? "none" }),
    };
    await agent.serve({ name: "agent", capabilities });
    const rights = { call: ["*"], subscribe: ["news"], admin: ["config"] };
    const appliers = {
      member: await as("member", { ...rights, ...uses("acme") }),
      outsider: await as("outsider", rights),
    };
    const apply = (by, name, workflow) =>
      by.config.apply([{ name: "a.yaml", text: JSON.stringify({ kind: "Workflow", name, ...workflow }) }]);
    for (const [name, applier] of Object.entries(appliers)) {
      await apply(applier, name, { notice: { topic: "news" }, steps: { only: { call: "report", input: name } } });
    }
    await admin.call("announce", null, { project: "acme" });
    await context.expect.poll(() => projects).toEqual({ member: "acme", outsider: "none" });

    await apply(admin, "judge", { steps: { vote: { decide: "review", project: "acme" } } });
    await appliers.member.call("judge");
    await expect(appliers.outsider.call("judge")).rejects.toThrow(/context:acme/);
    expect((await appliers.member.context.search("", { type: "decision" })).entries).toHaveLength(1);
  });
}

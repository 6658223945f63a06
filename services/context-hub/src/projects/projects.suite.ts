import { Retention } from "@agent-reach/protocol/context";
import { expect, test } from "vitest";
import { pageEntries } from "../clean-up/list-entries.ts";
import { keptWith, scene, transient } from "../clean-up/scene.suite.ts";

export function projectsSuite(hub) {
  const name = "发布 'v2' %";

  test("closing removes what is kept with the project, refuses more of it, and can be repeated", async () => {
    const { write, call, cleanUp, stored } = scene(hub);
    const other = scene(hub);
    await other.write({ id: "elsewhere", ...keptWith(name) });
    await write(...Array.from({ length: pageEntries + 1 }, (_, n) => ({ id: `e${n}`, ...keptWith(name) })));
    await write({ id: "fact", project: name }, { id: "draft", project: name, ...transient });
    const { project } = await call("closeProject", { name });
    expect(project).toMatchObject({ name, projectEntries: 501n, permanentEntries: 1n, transientEntries: 1n });
    await expect(write({ id: "late", ...keptWith(name) })).rejects.toMatchObject({ reason: "REJECTED" });
    await Promise.all([cleanUp(), other.cleanUp()]);
    expect([await stored(), await other.stored()]).toEqual([["fact", "draft"], ["elsewhere"]]);
    expect((await call("closeProject", { name })).project).toEqual({ ...project, projectEntries: 0n });
  });

  test("reopening saves what is listed but not yet removed, until the next close", async () => {
    const { write, call, cleanUp, stored } = scene(hub);
    await write({ id: "a", ...keptWith(name) });
    await call("closeProject", { name });
    const { listedAtMs } = await call("listDueEntries");
    for (const _ of [1, 2])
      expect((await call("reopenProject", { name })).project).toMatchObject({ closedAtMs: 0n, projectEntries: 1n });
    await call("removeEntries", { unusedIds: ["a"], listedAtMs });
    await write({ id: "b", ...keptWith(name) });
    expect([await cleanUp(), await stored()]).toEqual([[], ["a", "b"]]);
    await call("closeProject", { name });
    await cleanUp();
    expect(await stored()).toEqual([]);
    expect((await call("reopenProject", { name })).project).toMatchObject({ name, closedAtMs: 0n });
  });

  test("writes that race with the close are refused or removed", async () => {
    const { write, call, cleanUp, stored } = scene(hub);
    await write({ id: "first", ...keptWith(name) });
    const keepWriting = async (writer) => {
      for (let n = 0; ; n++) await write({ id: `w${writer}-${n}`, ...keptWith(name) });
    };
    const refusals = Promise.all([1, 2, 3, 4].map((writer) => keepWriting(writer).catch(({ reason }) => reason)));
    await call("closeProject", { name });
    await cleanUp();
    expect(await refusals).toEqual(Array(4).fill("REJECTED"));
    await cleanUp();
    expect(await stored()).toEqual([]);
  });

  test.each(["closeProject", "reopenProject"])("%s tells of a name that nothing has", async (method) => {
    const { write, call } = scene(hub);
    await write({ project: "launch" }, { project: "billing" });
    await expect(call(method, { name: "lanch" })).rejects.toMatchObject({
      reason: "NOT_FOUND",
      message: expect.stringMatching(/"lanch" has no board, and no entry.*the nearest is "launch"/),
    });
    for (const bad of ["", "a\0b"])
      await expect(call(method, { name: bad })).rejects.toMatchObject({ reason: "INVALID_ARGUMENT" });
    expect((await call("listProjects")).projects.map((project) => project.name)).toEqual(["billing", "launch"]);
  });

  test("a project that has only a board is listed, and closing it stops the board's writes", async () => {
    const { write, call } = scene(hub);
    const set = () => call("writeBoard", { project: "plans", key: "k", action: { case: "valueJson", value: "1" } });
    await Promise.all([set(), write({ project: "notes" })]);
    expect((await call("listProjects")).projects).toMatchObject([
      { name: "notes", hasBoard: false },
      { name: "plans", hasBoard: true },
    ]);
    await expect(call("closeProject", { name: "plan" })).rejects.toThrow('the nearest is "plans"');
    await call("closeProject", { name: "plans" });
    await expect(set()).rejects.toMatchObject({ reason: "REJECTED" });
    await call("reopenProject", { name: "plans" });
    expect((await set()).change.version).toBe(2n);
  });

  test("hidden entries are neither counted nor a sign of their project, but go with it", async () => {
    const { write, call, cleanUp, stored } = scene(hub);
    const hidden = { visibleTo: { names: ["auditor"] } };
    const secrets = Array.from({ length: 120 }, (_, n) => ({ project: `secret${n}`, ...hidden }));
    await write({ id: "shown", ...keptWith("shared") }, { id: "hidden", ...keptWith("shared"), ...hidden });
    await write(...secrets, { retention: Retention.PERMANENT });
    const listed = async (identity) => {
      const all = [];
      for (let page = { nextPageToken: "" }; all.length === 0 || page.nextPageToken; all.push(...page.projects))
        page = await call("listProjects", { pageToken: page.nextPageToken }, identity);
      return all;
    };
    expect(await listed("guest")).toMatchObject([{ name: "shared", projectEntries: 1n }]);
    expect((await listed("auditor")).map((one) => one.name)).toEqual(
      [...secrets.map(({ project }) => project), "shared"].sort(),
    );
    await expect(call("closeProject", { name: "secret1" }, "guest")).rejects.toThrow('the nearest is "shared"');
    await call("closeProject", { name: "shared" }, "guest");
    await cleanUp();
    expect(await stored()).not.toContain("hidden");
  });
}

import { randomBytes, randomUUID } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join as joinPath } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { connectVerbatim, JsonText } from "@agent-reach/sdk/verbatim";
import { startMesh } from "agent-reach/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { runReach, tempFolder } from "../support/processes.ts";
import { startProxy } from "../support/proxy.ts";
import { failureOf, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters();
const exact = '{"id": 18446744073709551617,\r\n\t"ratio": 1.0,\n "名": "\\u0000\u2028😀"}';

async function exported(mesh, options = {}) {
  const stream = new PassThrough();
  const [file] = await Promise.all([text(stream), mesh.context.export(stream, options).finally(() => stream.end())]);
  return file;
}
const imported = (mesh, file, options = {}) => mesh.context.import(Readable.from([file]), options);

describe("an export", () => {
  test("imports whole into another mesh and back, and exports the same from each", async () => {
    const { mesh, host, join, serve } = await setUp();
    const source = await join({ identity: "tester" }, connectVerbatim);
    const { write } = source.context;
    const goal = await write({
      type: "目标",
      content: new JsonText(exact),
      summary: "a\nb",
      tags: ["t"],
      project: "p",
    });
    const bytes = randomBytes(600_000);
    const files = { photo: new File([bytes], "照片.png", { type: "image/png" }), empty: new Uint8Array() };
    const attached = await write({ content: files, parents: [goal.id], retention: "project" });
    const secret = await write({ content: "长".repeat(200_000), parents: [attached.id], visibleTo: ["worker"] });
    const erased = await write({ content: 1, parents: [secret.id, goal.id], retention: "transient" });
    await source.context.erase(erased.id);
    await write({ content: bytes });
    await serve({
      async work() {
        await host.board("p").set("plan", 2);
        return (await host.context.write({ type: "partial_result", content: 2 })).id;
      },
    });
    await source.board("p").set("plan", new JsonText(exact));
    const last = JSON.parse((await source.call("work", null, { context: erased.id })).text);
    await source.board("其他").set("gone", 1);
    await source.board("其他").delete("gone");
    const file = await exported(source);

    // On the cluster's drivers the other mesh is an embedded one.
    const other = process.env.REACH_TEST_DRIVERS === "cluster" ? await startMesh() : undefined;
    onTestFinished(() => other?.close());
    const elsewhere = (url) => join({ url, namespace: randomUUID(), identity: "tester" }, connectVerbatim);
    const [there, back] = await Promise.all([elsewhere(other?.url ?? mesh.urls), elsewhere(mesh.urls)]);
    const held = { entries: 6, placeholders: 0, blobs: 3, boards: 2, boardChanges: 4 };
    expect(await imported(there, file, { dryRun: true })).toMatchObject({ ...held, added: 10 });
    expect(await imported(there, file)).toMatchObject({ ...held, added: 10, unchanged: 0 });
    await imported(back, await exported(there));
    expect(await imported(back, file)).toMatchObject({ added: 0, unchanged: 10 });
    expect((await exported(back)) === file).toBe(true);

    const options = { content: false };
    expect(await there.context.chain(last, options)).toEqual(await source.context.chain(last, options));
    expect((await there.context.get(goal.id)).content.text).toBe(exact);
    expect((await there.context.get(secret.id)).content.text).toBe(`"${"长".repeat(200_000)}"`);
    expect(await there.board("p").history("plan")).toEqual(await source.board("p").history("plan"));
    const { photo } = (await (await join({ namespace: back.namespace })).context.get(attached.id)).content;
    expect([photo.name, photo.type, bytes.equals(await photo.bytes())]).toEqual(["照片.png", "image/png", true]);
  });

  test("that is damaged is refused by line and cause, and stores nothing", async () => {
    const { caller, join } = await setUp();
    const target = await join({ namespace: randomUUID() });
    await caller.board("p").set("k", 1);
    for (const id of ["a", "b", "c"]) await caller.context.write({ id, content: `${id} 值` });
    const file = await exported(caller);
    const lines = file.split(/(?<=\n)/);
    const nothing = await exported(target);
    for (const [damaged, cause] of [
      [file.slice(0, -10), /^line 7 .*cut short/],
      [lines.slice(0, -1).join(""), /^line 6 .*no trailer/],
      [file.replace("b 值", "B 值"), /^line 5 .*edited/],
      [lines.toSpliced(4, 1).join(""), /^line 5 .*line before it is missing/],
      [file.replace('"version":1', '"version":2'), /^line 1 .*version 2 .*upgrade/],
      [file + file, /^line 8 .*after the export's trailer/],
      [lines.slice(1).join(""), /^line 1 .*not the header/],
      [Buffer.from(`\uFEFF${file}`, "utf16le"), /^line 1 .*UTF-16/],
      ["x".repeat(9_000_000), /^line 1 .*is over 8388608 bytes/],
      ["\n", /is empty/],
    ]) {
      const { reason, message } = await failureOf(imported(target, damaged));
      expect({ reason, message }).toEqual({ reason: "INVALID_ARGUMENT", message: expect.stringMatching(cause) });
    }
    expect(await exported(target)).toBe(nothing);

    await target.context.write({ id: "c", content: "mine" });
    await expect(imported(target, file)).rejects.toThrow(/^line 6 .*"c", which differs in its content.*Nothing was/);
    expect(await target.context.export(new PassThrough())).toMatchObject({ entries: 1, boards: 0 });

    const saved = await join({ namespace: randomUUID(), identity: "tester" });
    await imported(saved, `\uFEFF${file.trimEnd().replaceAll("\n", "\r\n\r\n").replaceAll("值", "\\u503c")}`);
    expect(await exported(saved)).toBe(file);
  });

  test("whose import was interrupted is finished by importing it again", async () => {
    const { mesh, caller, join } = await setUp();
    await caller.board("p").set("k", 1);
    const parent = await caller.context.write({ content: 1 });
    await caller.context.write({ content: Buffer.from("the first upload"), parents: [parent.id] });
    const file = await exported(caller);
    const proxy = await startProxy(mesh.urls[0]);
    onTestFinished(() => proxy.close());
    const namespace = randomUUID();
    const stop = new AbortController();
    void proxy.freezeAt(/the first upload/).then(() => stop.abort());
    const cut = imported(await join({ url: proxy.url, namespace }), file, { signal: stop.signal });
    await expect(cut).rejects.toThrow("importing the file again");
    proxy.thaw();
    const target = await join({ namespace });
    expect(await imported(target, file)).toMatchObject({ unchanged: 1, added: 2 });
    expect(await exported(target)).toBe(file);
  });

  test("by the CLI has placeholders for what is hidden, which a later import fills in", async () => {
    const { mesh, namespace, caller, join } = await setUp();
    const hidden = await caller.context.write({ content: Buffer.from("classified"), visibleTo: ["boss"] });
    const leaf = await caller.context.write({ content: "public", parents: [hidden.id] });
    const [cwd, other] = [tempFolder(), randomUUID()];
    const reach = (within, args, input?) =>
      runReach(["context", ...args], { env: { REACH_URL: mesh.urls[0], REACH_NAMESPACE: within }, cwd, input });
    writeFileSync(joinPath(cwd, "kept.jsonl"), "earlier");
    const [partial, whole, failed] = await Promise.all([
      reach(namespace, ["export", leaf.id]),
      reach(namespace, ["export", "--identity", "boss", "--out", "whole.jsonl", "--json"]),
      reach(namespace, ["export", "unknown", "--out", "kept.jsonl"]),
    ]);
    expect(partial.stderr).toContain("as placeholders: 1 entry.");
    expect(JSON.parse(partial.stdout.split("\n")[1]).entry).toEqual({ id: hidden.id, hidden: true });
    expect(JSON.parse(whole.stdout)).toMatchObject({ entries: 2, placeholders: 0, blobs: 1 });
    expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining("NOT_FOUND") });
    expect(readdirSync(cwd).sort()).toEqual(["kept.jsonl", "whole.jsonl"]);
    expect(readFileSync(joinPath(cwd, "kept.jsonl"), "utf8")).toBe("earlier");

    const boss = await join({ namespace: other, identity: "boss" });
    expect((await reach(other, ["import", "-"], partial.stdout)).stdout).toBe("imported 2 entries: 2 new\n");
    expect(await boss.context.chain(leaf.id)).toEqual([{ id: hidden.id, parents: [], hidden: true }, leaf]);
    expect((await reach(other, ["import", "whole.jsonl"])).stdout).toContain("0 new, 1 already there, 1 filled in");
    expect(await boss.context.chain(leaf.id)).toEqual([hidden, leaf]);
  });
});

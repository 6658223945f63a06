import { createHash } from "node:crypto";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { scene, transient } from "./scene.suite.ts";

export function blobRemovalSuite(hub) {
  test("a blob goes once its grace is over and its last reference has gone, and is not listed in between", async () => {
    const { call, write, expire, cleanUp, query, namespace, isListed } = scene(hub);
    const names = ["orphan", "held", "archived", "erased", "expired", "twice"];
    const blobs = {};
    for (const name of names) {
      const data = Buffer.from(JSON.stringify(name));
      const blob = { id: createHash("sha256").update(data).digest("hex"), size: data.length };
      const { uploadId } = await call("startUpload", { blob });
      await call("writeChunk", { uploadId, data });
      await call("finishUpload", { uploadId, blobId: blob.id });
      blobs[name] = blob;
    }
    const entry = (id, name = id) => ({ id, content: { body: { case: "blob", value: { blob: blobs[name] } } } });
    await write(entry("erased"), { ...entry("expired"), ...transient }, entry("once", "twice"), entry("twice"));
    const now = BigInt(Date.now());
    await call("archiveTasks", {
      tasks: [{ id: "t", createdAtMs: now, endedAtMs: now, blobIds: [blobs.archived.id] }],
    });
    const named = (ids) => names.filter((name) => ids.includes(blobs[name].id));
    const round = async (held) => {
      const { ids } = await call("listDueBlobs");
      const request = { unusedIds: ids.filter((id) => id !== held?.id), heldIds: held ? [held.id] : [] };
      return { listed: named(ids), removed: named((await call("removeBlobs", request)).removedIds) };
    };
    const later = async () => {
      await query(sql`update blobs set touched_at_ms = 1 where namespace = ${namespace}`);
      await query(sql`update clean_up_blobs set look_at_ms = 1 where namespace = ${namespace}`);
    };

    expect(await isListed()).toBe(true);
    expect(await round(blobs.held)).toEqual({ listed: names, removed: [] });
    expect(await isListed()).toBe(false);
    await later();
    expect(await round(blobs.held)).toEqual({ listed: ["orphan", "held"], removed: ["orphan"] });
    await later();
    expect(await round(undefined)).toEqual({ listed: ["held"], removed: ["held"] });

    for (const id of ["erased", "once"]) await call("eraseEntry", { id });
    await expire();
    await cleanUp();
    await query(sql`delete from task_history where namespace = ${namespace}`);
    expect(await round(undefined)).toEqual({ listed: names.slice(2), removed: ["archived", "erased", "expired"] });
    await later();
    expect(await round(undefined)).toEqual({ listed: [], removed: [] });
  });
}

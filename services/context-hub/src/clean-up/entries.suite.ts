import { defaultLimits } from "@agent-reach/protocol";
import { Retention } from "@agent-reach/protocol/context";
import fc from "fast-check";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { pageEntries } from "./list-entries.ts";
import { keptWith, scene, transient } from "./scene.suite.ts";

export function removalSuite(hub) {
  /** Expired entries e1 to e`count`, whose parents are an expression of `n`. */
  const load = ({ query, namespace }, count, parents, bytes = 300) =>
    query(sql`insert into context_entries
          (namespace, id, parent_ids, type, author, task_id, trace_id, tags, summary, content, bytes, created_at_ms,
           project, retention, terms, expires_at_ms)
        select ${namespace}, 'e' || n, ${sql.raw(parents)}, 'note', 'a', '', '', '{}', '', '0', ${bytes}, 1,
          '', ${Retention.TRANSIENT}, '', n
        from generate_series(1, ${count}::int) n`);

  test("exactly the entries that are due, and lead to no kept entry or live task, are removed", async () => {
    const kinds = {
      expired: transient,
      fresh: transient,
      permanent: {},
      closed: keptWith("done"),
      open: keptWith("on"),
    };
    const node = fc.record({
      kind: fc.constantFrom("expired", "expired", "expired", "closed", ...Object.keys(kinds)),
      parents: fc.array(fc.nat(), { maxLength: 3 }),
      held: fc.constantFrom(false, false, false, false, true),
    });
    const property = fc.asyncProperty(fc.array(node, { minLength: 1, maxLength: 80, size: "max" }), async (drawn) => {
      const { write, call, expire, later, stored, cleanUp } = scene(hub);
      const nodes = drawn.map(({ kind, parents, held }, n) => ({
        id: `e${n}`,
        parentIds: n === 0 ? [] : parents.map((parent) => `e${n - 1 - (parent % Math.min(n, 8))}`),
        kind,
        held,
      }));
      const idsWhere = (wanted) => nodes.filter(wanted).map(({ id }) => id);
      const expectToStay = async (isKept) => {
        const kept = new Set(idsWhere(isKept));
        for (const { id, parentIds } of nodes.toReversed())
          if (kept.has(id)) for (const one of parentIds) kept.add(one);
        expect(await stored()).toEqual(idsWhere(({ id }) => kept.has(id)));
      };
      await write(...nodes.map(({ id, parentIds, kind }) => ({ id, parentIds, ...kinds[kind] })));
      await expire(idsWhere(({ kind }) => kind === "expired"));
      if (nodes.some(({ kind }) => kind === "closed")) await call("closeProject", { name: "done" });
      const isDue = ({ kind }) => kind === "expired" || kind === "closed";

      await cleanUp(idsWhere(({ held }) => held));
      await expectToStay((one) => one.held || !isDue(one));
      // The tasks end, and the rest expires.
      await later();
      await expire();
      await cleanUp();
      await expectToStay(({ kind }) => kind === "permanent" || kind === "open");
    });
    await fc.assert(property, { seed: 4, numRuns: 12 });
  });

  test("a deep lineage costs nothing while it is pinned, and then goes a page at a time", async () => {
    const here = scene(hub);
    const depth = 3 * pageEntries;
    // Each is built on the one before, and on a far one that would lead a walk by levels astray.
    await load(here, depth, "case when n > 1 then array['e' || n - 1, 'e' || n / 3 + 1] else '{}' end");
    await here.write({ id: "pin", parentIds: [`e${depth}`], ...keptWith("long") });
    await here.cleanUp();
    expect(await here.stored()).toHaveLength(depth + 1);
    await here.later();
    expect(await here.cleanUp()).toEqual([]);

    await here.write({ id: "twig", parentIds: [`e${depth}`], ...transient });
    await here.expire();
    expect((await here.cleanUp()).flat()).toEqual(["twig", `e${depth}`]);

    await here.call("closeProject", { name: "long" });
    expect((await here.cleanUp()).length).toBeLessThanOrEqual(8);
    expect(await here.stored()).toEqual([]);
  });

  test("a page is bounded in bytes too", async () => {
    const here = scene(hub);
    await load(here, 20, "'{}'", defaultLimits.maxInlinePayloadBytes);
    expect((await here.cleanUp()).map((page) => page.length)).toEqual([8, 8, 4]);
  });

  test("an entry in use is looked at ever more rarely, up to a limit", async () => {
    const { write, expire, later, cleanUp, query, namespace } = scene(hub);
    await write({ id: "held", ...transient });
    await expire();
    const rounds = [];
    while (rounds.length < 8) {
      expect(await cleanUp(["held"])).toEqual([["held"]]);
      const [{ ms }] = await query(sql`
        select look_at_ms - (extract(epoch from now()) * 1000)::int8 as ms
        from clean_up_entries where namespace = ${namespace}`);
      rounds.push(Math.round(ms / defaultLimits.cleanUpMs));
      await later();
    }
    expect(rounds).toEqual([1, 2, 4, 8, 16, 32, 64, 64]);
  });

  test("a router's word removes nothing that is not due, has gained a child, or was listed long ago", async () => {
    const { write, call, expire, stored, cleanUp } = scene(hub);
    await write({ id: "kept" }, { id: "fresh", ...transient }, { id: "old", ...transient }, { id: "a", ...transient });
    await expire(["old", "a"]);
    const { listedAtMs } = await call("listDueEntries");
    const stale = listedAtMs - BigInt(defaultLimits.requestTimeoutMs + 1);
    await expect(call("removeEntries", { unusedIds: ["old"], listedAtMs: stale })).rejects.toMatchObject({
      reason: "TIMED_OUT",
    });
    await write({ id: "child", parentIds: ["a"] });
    const request = { unusedIds: ["kept", "fresh", "old", "a", "absent"], listedAtMs };
    expect((await scene(hub).call("removeEntries", request)).removedIds).toEqual([]);
    expect((await call("removeEntries", request)).removedIds).toEqual(["old"]);
    expect((await call("removeEntries", request)).removedIds).toEqual([]);
    await expire();
    await cleanUp();
    expect(await stored()).toEqual(["kept", "a", "child"]);
  });

  test("a child that is written during the removal is refused, or keeps its parent", async () => {
    const here = scene(hub);
    const count = 25;
    await load(here, count, "'{}'");
    const accepted = [];
    for (let n = 1; n <= count; n++) {
      // Each writer sets off a few queries later than the last, so that inserts fall on every step of the removal.
      const writeChild = async () => {
        for (let step = 0; step < n % 5; step++) await here.query(sql`select`);
        return here.call("writeEntries", { entries: [{ id: `c${n}`, parentIds: [`e${n}`] }] });
      };
      const [{ results }] = await Promise.all([
        writeChild(),
        here.call("removeEntries", { unusedIds: [`e${n}`], listedAtMs: BigInt(Date.now() + 600_000) }),
      ]);
      if (results[0].error) expect(results[0].error.reason).toBe("NOT_FOUND");
      else accepted.push(`c${n}`, `e${n}`);
    }
    expect((await here.stored()).sort()).toEqual(accepted.sort());
  });

  test("two routers that clean at once leave nothing behind", async () => {
    const here = scene(hub);
    await load(here, pageEntries + 100, "case when n > 1 then array['e' || n / 2] else '{}' end");
    await Promise.all([here.cleanUp(), here.cleanUp()]);
    expect(await here.stored()).toEqual([]);
  });

  test("namespaces are listed only while something in them is due", async () => {
    const [expired, fresh, closed, permanent] = [1, 2, 3, 4].map(() => scene(hub));
    await expired.write({ id: "a", ...transient });
    await expired.expire();
    await fresh.write({ id: "a", ...transient });
    await closed.write({ id: "a", ...keptWith("p") });
    await closed.call("closeProject", { name: "p" });
    await permanent.write({ id: "a" });
    const due = () => Promise.all([expired, fresh, closed, permanent].map((one) => one.isListed()));
    expect(await due()).toEqual([true, false, true, false]);
    await Promise.all([expired.cleanUp(), closed.cleanUp()]);
    expect(await due()).toEqual([false, false, false, false]);
  });
}

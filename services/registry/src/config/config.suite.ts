import { merge, readFiles } from "@agent-reach/config";
import { policiesOf } from "@agent-reach/config/in-force";
import { expect, test } from "vitest";
import { Versions } from "./versions.ts";

const filesOf = (...documents) => [{ name: "f.json", text: JSON.stringify(documents) }];
const policy = (capability, fields = {}) => ({ kind: "Policy", capability, ...fields });
const upTo = (count) => [...Array(count).keys()];

/** Part of the registry's suite, whose two replicas it uses. */
export function configSuite({ shared, replicas, start, ownStore, namespaceOf }) {
  const apply = async (replica, files, rest = {}) =>
    (await replica.call("applyConfig", { files, ...rest })).result.value;
  const names = async () => (await replicas[1].call("getConfig")).documents.map(({ name }) => name);

  test("applies that race through two replicas each make one version, and none is lost", async () => {
    const outcomes = await Promise.all(upTo(8).map((n) => apply(replicas[n % 2], filesOf(policy(`c${n}`)))));
    expect(outcomes.map(({ version }) => version).sort()).toEqual(upTo(8).map((n) => n + 1));
    expect(await names()).toEqual(upTo(8).map((n) => `c${n}`));
  });

  test("of two applies that are sound only apart, one is refused", async () => {
    const fallsBack = (from, capability) => filesOf(policy(from, { breaker: { fallback: { capability } } }));
    const results = await Promise.all([
      apply(replicas[0], fallsBack("a", "b")),
      apply(replicas[1], fallsBack("b", "a")),
    ]);
    expect(results.flatMap(({ problems = [] }) => problems)).toMatchObject([
      { message: expect.stringContaining("circle") },
    ]);
    expect(await names()).toHaveLength(1);
  });

  test("a repeated call gets its first answer, and undoes nothing that came between", async () => {
    const [a, b] = replicas;
    const first = (replica) => apply(replica, filesOf(policy("a")), { requestId: "one", prune: true });
    const [outcome, twin] = await Promise.all([first(a), first(b)]);
    await apply(a, filesOf(policy("b")));
    expect([twin, await first(b), await names()]).toEqual([outcome, outcome, ["a", "b"]]);
    await expect(apply(a, filesOf(policy("c")), { requestId: "one" })).rejects.toMatchObject({
      reason: "IDEMPOTENCY_CONFLICT",
    });

    const undo = async (replica) => (await replica.call("rollbackConfig", { requestId: "two" })).outcome.version;
    expect([await Promise.all([undo(a), undo(b)]), await undo(a), await names()]).toEqual([[3, 3], 3, ["a"]]);
  });

  test("the roster carries it on any replica, in its own namespace, and only to a router that lacks it", async () => {
    const [a, b] = replicas;
    const next = b.watch("watchRoster");
    const before = await next();
    await apply(a, filesOf(policy("a", { concurrency: 3 })));
    expect((await next()).revision).not.toBe(before.revision);
    const { config } = await b.call("getRoster", { knownRevision: before.revision });
    expect(policiesOf(config.json).of("a").concurrency).toBe(3);
    expect((await b.call("getRoster", { knownConfigId: config.id })).config).toMatchObject({ id: config.id, json: "" });
    expect((await b.call("getRoster", {}, "another")).config).toBeUndefined();
  });

  test("a version whose replica died before telling the routers still reaches them", async () => {
    const [replica] = replicas;
    expect((await replica.call("getRoster")).config).toBeUndefined();
    const versions = await Versions.open(shared.sql);
    const { documents } = merge([], readFiles(filesOf(policy("a"))), false);
    const origin = { version: 1, createdAt: 0, author: "test", changes: [] };
    await versions.add(namespaceOf(), origin, { id: "lost", digest: "" }, documents);
    await expect.poll(async () => (await replica.call("getRoster")).config?.version).toBe(1);
    await expect.poll(() => versions.unannounced()).toEqual([]);
  });

  test("it outlasts the store", async () => {
    await apply(replicas[0], filesOf(policy("a")));
    const fresh = await start({}, { store: await ownStore() });
    expect((await fresh.call("getRoster")).config.version).toBe(1);
  });

  test("the largest one fits in every answer, and a larger is refused", async () => {
    const [replica] = replicas;
    const large = (prefix, filler = "x") =>
      filesOf(...upTo(1000).map((n) => policy(`${prefix}${n}`.padEnd(256, filler))));
    for (const prefix of ["a", "b", "c"]) await apply(replica, large(prefix), { prune: true });
    expect(await names()).toHaveLength(1000);
    const listed = async (beforeVersion) =>
      (await replica.call("listConfigVersions", { beforeVersion })).versions.map(({ version }) => version);
    expect([await listed(0), await listed(2)]).toEqual([[3, 2], [1]]);
    await expect(apply(replica, filesOf(policy("extra")))).rejects.toThrow("would be 1001 documents");
    await expect(apply(replica, large("d", '"'), { prune: true })).rejects.toThrow(
      /would be 1000 documents of 1\d{6} bytes/,
    );
  });
}

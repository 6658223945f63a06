import { randomUUID } from "node:crypto";
import { defaultLimits, maxMessageBytes } from "@agent-reach/protocol";
import { ConfigService } from "@agent-reach/protocol/config";
import { LeaseService } from "@agent-reach/protocol/lease";
import { InstanceStatus, RegistryService } from "@agent-reach/protocol/registry";
import { createLog, localPeer } from "@agent-reach/service-kit";
import { toBinary } from "@bufbuild/protobuf";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { configSuite } from "./config/config.suite.ts";
import { startRegistry } from "./index.ts";

const { IDLE, BUSY, DRAINING, GONE } = InstanceStatus;
const methods = { ...LeaseService.method, ...RegistryService.method, ...ConfigService.method };

export const cardOf = (name, capabilities = [], rest = {}) => ({
  name,
  capabilities: capabilities.map((each) => (typeof each === "string" ? { name: each } : each)),
  ...rest,
});

/** A replica and a client of it. Every response is checked against the size of a message. */
export async function startReplica(drivers, namespaceOf, limits = {}) {
  const service = await startRegistry({
    ...drivers,
    limits: { ...defaultLimits, ...limits },
    log: createLog("silent"),
  });
  const peer = localPeer(service.routes);
  const call = async (name, request = {}, namespace = namespaceOf()) => {
    const response = await peer.unary(methods[name], request, { principal: { namespace, identity: "test" } });
    expect(toBinary(methods[name].output, response).length).toBeLessThan(maxMessageBytes);
    return response;
  };
  const all = async (name, field, request = {}) => {
    const items = [];
    let pageToken = "";
    do {
      const page = await call(name, { ...request, pageToken });
      items.push(...page[field]);
      pageToken = page.nextPageToken;
    } while (pageToken !== "");
    return items;
  };
  return {
    service,
    call,
    register: (instanceId, card, rest = {}) =>
      call("register", { instanceId, epoch: 1n, routerId: "r1", card, ...rest }),
    deregister: (instanceId, epoch = 1n) => call("deregister", { instanceId, epoch }),
    renew: async (...renewals) =>
      (await call("renew", { renewals: renewals.map((each) => ({ epoch: 1n, ...each })) })).lapsedInstanceIds,
    instances: (filter = undefined) => all("listInstances", "instances", { filter }),
    offerings: (name = "") => all("listCapabilities", "offerings", { name }),
    members: async () => (await call("getRoster")).members.map(({ instanceId }) => instanceId).sort(),
    watch(name, request = {}) {
      const over = new AbortController();
      onTestFinished(() => over.abort());
      const options = { principal: { namespace: namespaceOf(), identity: "test" }, signal: over.signal };
      const stream = peer.stream(methods[name], request, options)[Symbol.asyncIterator]();
      return async () => (await stream.next()).value;
    },
  };
}

/** What the registry must do on either set of drivers. `openStore` gives an empty store each time. */
export function registrySuite({ openStore, openSql }) {
  const shared = { store: undefined, sql: undefined };
  const replicas = [];
  let namespace = "";
  const start = async (limits = {}, drivers = {}) => {
    const replica = await startReplica({ ...shared, ...drivers }, () => namespace, limits);
    onTestFinished(() => replica.service.stop());
    return replica;
  };
  /** A store that no other test's replica reaps. */
  const ownStore = async () => {
    const store = await openStore();
    onTestFinished(() => store.close());
    return store;
  };

  beforeAll(async () => {
    [shared.store, shared.sql] = await Promise.all([openStore(), openSql()]);
    // No lease ends and no heartbeat comes while a test runs.
    const patient = { leaseMs: 3_600_000, heartbeatMs: 600_000 };
    for (const _ of [1, 2]) replicas.push(await startReplica(shared, () => namespace, patient));
  });
  afterAll(async () => {
    await Promise.all(replicas.map(({ service }) => service.stop()));
    await Promise.all([shared.store.close(), shared.sql.close()]);
  });
  beforeEach(() => {
    namespace = `团队:${randomUUID()}`;
  });

  describe("cards", () => {
    test("show on any replica with their defaults, in their own namespace alone", async () => {
      const [a, b] = replicas;
      const capability = { name: "翻译", description: "nul \0", examplesJson: ['"hi"'], inputSchemaJson: "{ }" };
      const rest = { tags: ["文", "文"], metadataJson: '{"n": 1.0}' };
      await a.register("i1", cardOf("译者", [capability, { name: "b", version: "v2.0.0" }], rest), {
        host: "h",
        pid: 7,
      });
      const [instance] = await b.instances();
      expect(instance).toMatchObject({ id: "i1", status: IDLE, host: "h", pid: 7, routerId: "r1" });
      expect(instance.card).toMatchObject({
        name: "译者",
        version: "0.0.0",
        concurrency: 10,
        tags: ["文"],
        metadataJson: '{"n": 1.0}',
        capabilities: [{ ...capability, version: "0.0.0" }, { version: "2.0.0" }],
      });
      expect((await b.call("listInstances", {}, "other")).instances).toEqual([]);
      expect((await b.call("listCapabilities", {}, "other")).offerings).toEqual([]);
      expect(a.service.ready()).toBe(true);
    });

    const many = (count) => Array.from({ length: count }, (_, i) => `n${i}`);
    test.each([
      ["INVALID_ARGUMENT", "no card", undefined],
      ["INVALID_ARGUMENT", "name is empty", cardOf("")],
      ["INVALID_ARGUMENT", "control character", cardOf("a", ["line\nbreak"])],
      ["TOO_LARGE", "5000 bytes", cardOf("a".repeat(5000))],
      ["INVALID_ARGUMENT", '"1.2" is not semver', cardOf("a", [], { version: "1.2" })],
      ["INVALID_ARGUMENT", '"c": the version "new"', cardOf("a", [{ name: "c", version: "new" }])],
      ["INVALID_ARGUMENT", 'offers "c" twice', cardOf("a", ["c", "c"])],
      ["INVALID_ARGUMENT", 'tag of agent "a" is empty', cardOf("a", [], { tags: [""] })],
      ["TOO_LARGE", "33 tags", cardOf("a", [], { tags: many(33) })],
      ["TOO_LARGE", "1001 capabilities", cardOf("a", many(1001))],
      ["TOO_LARGE", "100001 as its concurrency", cardOf("a", [], { concurrency: 100_001 })],
      ["INVALID_ARGUMENT", "give a JSON object", cardOf("a", [], { metadataJson: "[]" })],
      ["INVALID_ARGUMENT", 'example 2 of capability "c"', cardOf("a", [{ name: "c", examplesJson: ["1", "{"] }])],
      ["INVALID_ARGUMENT", "output schema of", cardOf("a", [{ name: "c", outputSchemaJson: '{"type":"text"}' }])],
      ["TOO_LARGE", "the limit is 1048576", cardOf("a", [], { description: "x".repeat(1024 * 1024) })],
    ])("a bad one gets %s: %s", async (reason, message, card) => {
      const [a] = replicas;
      await expect(a.register("i1", card)).rejects.toMatchObject({ reason, message: expect.stringContaining(message) });
      expect(await a.call("getRoster")).toMatchObject({ cards: [], members: [] });
    });

    test("one with 1,000 capabilities is listed whole", async () => {
      await replicas[0].register("i1", cardOf("a", many(1000)));
      await replicas[0].register("i2", cardOf("b", ["z"]));
      expect((await replicas[1].offerings()).map(({ capability }) => capability.name)).toEqual([
        ...many(1000).sort(),
        "z",
      ]);
    });

    test("one that the database lost is asked for again", async () => {
      const [a] = replicas;
      await a.register("i1", cardOf("a", ["c"]));
      await (await shared.sql.migrate("probe", []))
        .deleteFrom("registry_cards")
        .where("namespace", "=", namespace)
        .execute();
      expect(await a.members()).toEqual([]);
      expect(await a.renew({ instanceId: "i1" })).toEqual(["i1"]);
      await a.register("i1", cardOf("a", ["c"]));
      expect(await a.members()).toEqual(["i1"]);
    });

    test("outlast the store", async () => {
      await replicas[0].register("i1", cardOf("a", ["c"]));
      const afresh = await start({}, { store: await ownStore() });
      expect(await afresh.offerings()).toMatchObject([{ capability: { name: "c" }, liveInstances: 0 }]);
      expect(await afresh.renew({ instanceId: "i1" })).toEqual(["i1"]);
    });
  });

  describe("leases", () => {
    test("an earlier epoch can neither register, renew nor evict", async () => {
      const [a, b] = replicas;
      await a.register("i1", cardOf("a"));
      await b.register("i1", cardOf("a"), { epoch: 2n, routerId: "r2" });
      await expect(a.register("i1", cardOf("a", ["stale"]))).rejects.toMatchObject({ reason: "VERSION_CONFLICT" });
      expect(await a.renew({ instanceId: "i1", active: 3 }, { instanceId: "unknown" })).toEqual(["i1", "unknown"]);
      await a.deregister("i1");
      expect(await a.instances()).toMatchObject([{ status: IDLE, routerId: "r2" }]);
      expect(await a.offerings()).toEqual([]);

      await b.deregister("i1", 2n);
      await b.deregister("i1", 2n);
      expect(await a.renew({ instanceId: "i1", epoch: 2n })).toEqual(["i1"]);
      expect(await a.instances()).toMatchObject([{ status: GONE }]);
      await b.register("i1", cardOf("a"), { epoch: 2n });
      expect(await a.members()).toEqual(["i1"]);
    });

    test("the latest epoch wins a race across replicas", async () => {
      const epochs = [3n, 8n, 1n, 6n, 2n, 7n, 5n, 4n];
      await Promise.allSettled(
        epochs.map((epoch, i) => replicas[i % 2].register("i1", cardOf("a"), { epoch, routerId: `r${epoch}` })),
      );
      expect(await replicas[0].instances()).toMatchObject([{ routerId: "r8" }]);
    });

    test("silence ends one, counted from when the router last heard, and the instance is erased in time", async () => {
      const store = await ownStore();
      const replica = await start({ leaseMs: 600, heartbeatMs: 100, goneInstanceMs: 300 }, { store });
      await replica.register("i1", cardOf("a", ["c"]));
      const [{ lastSeenAtMs: registeredAt }] = await replica.offerings();
      await expect.poll(() => store.now()).toBeGreaterThan(registeredAt);
      await replica.renew({ instanceId: "i1" });
      const [{ lastSeenAtMs }] = await replica.offerings();
      await expect.poll(() => replica.renew({ instanceId: "i1", silentMs: 60_000 })).toEqual(["i1"]);
      expect(store.now()).toBeGreaterThanOrEqual(Number(lastSeenAtMs) + 600);
      await expect.poll(() => replica.instances()).toEqual([]);
      await expect.poll(async () => (await store.read("", { sizes: ["registry:gone"] })).sizes).toEqual([0]);
      expect(await replica.call("getRoster")).toMatchObject({ cards: [{ lastSeenAtMs }], members: [] });
    });

    test("a registry that starts gives everyone a full one", async () => {
      const [store, limits] = [await ownStore(), { leaseMs: 500, heartbeatMs: 100 }];
      const first = await start({}, { store });
      await first.register("i1", cardOf("a"));
      await first.service.stop();
      await expect.poll(() => store.now()).toBeGreaterThan(store.now() + limits.leaseMs);
      const startedAt = store.now();
      const second = await start(limits, { store });
      await expect.poll(() => second.members()).toEqual([]);
      expect(store.now()).toBeGreaterThanOrEqual(startedAt + limits.leaseMs);
      expect(await second.instances()).toMatchObject([{ status: GONE }]);
    });

    test("a rest puts one off, through a restart, until a renewal or a new stream ends the rest", async () => {
      const store = await ownStore();
      const first = await start({}, { store });
      const ids = ["moved", "resting", "woken"];
      await Promise.all(ids.map((id) => first.register(id, cardOf("a"))));
      await first.renew(...ids.map((instanceId) => ({ instanceId, restMs: 3_600_000 })));
      await first.register("resting", cardOf("a", ["c"]));
      await first.register("moved", cardOf("a"), { epoch: 2n });
      await first.renew({ instanceId: "woken" });
      await first.service.stop();
      const second = await start({ leaseMs: 200, heartbeatMs: 20 }, { store });
      await expect.poll(() => second.members()).toEqual(["resting"]);
      const leftAt = store.now();
      await second.deregister("resting");
      expect(Number((await second.offerings())[0].lastSeenAtMs)).toBeGreaterThanOrEqual(leftAt);
    });

    test("2,000 instances register, renew and leave at once", async () => {
      const ids = Array.from({ length: 2000 }, (_, i) => `i${i}`).sort();
      const card = cardOf("a", [{ name: "c", inputSchemaJson: '{"type":"object"}' }]);
      await Promise.all(ids.map((id, i) => replicas[i % 2].register(id, card)));
      expect(await replicas[0].members()).toEqual(ids);
      expect(await replicas[1].renew(...ids.map((instanceId) => ({ instanceId, active: 1 })))).toEqual([]);
      expect((await replicas[0].instances({ statuses: [BUSY] })).map(({ id }) => id)).toEqual(ids);
      expect(await replicas[0].offerings()).toMatchObject([{ liveInstances: 2000 }]);
      await Promise.all(ids.map((id, i) => replicas[i % 2].deregister(id)));
      expect(await replicas[0].members()).toEqual([]);
    });
  });

  describe("the roster", () => {
    test("has a revision that follows cards and members, but not load", async () => {
      const [a, b] = replicas;
      await a.register("i1", cardOf("a", ["c"]));
      const { revision, cards, members } = await b.call("getRoster");
      expect(members).toMatchObject([{ instanceId: "i1", cardId: cards[0].id, routerId: "r1", draining: false }]);
      await a.renew({ instanceId: "i1", active: 2 });
      await a.register("i1", cardOf("a", ["c"]));
      expect(await b.call("getRoster", { knownRevision: revision })).toMatchObject({
        revision,
        cards: [],
        members: [],
      });
      await a.renew({ instanceId: "i1", draining: true });
      const next = await b.call("getRoster", { knownRevision: revision, knownCardIds: [cards[0].id] });
      expect(next.members).toMatchObject([{ draining: true }]);
      expect(next.cards.map(({ id, card }) => [id, card])).toEqual([[cards[0].id, undefined]]);
    });

    test("is watched through any replica, until that stops", async () => {
      const other = await start({ heartbeatMs: 600_000, leaseMs: 3_600_000 });
      const watches = [replicas[0].watch("watchRoster"), other.watch("watchRoster")];
      for (const next of watches) expect((await next()).revision).toBe((await other.call("getRoster")).revision);
      await replicas[0].register("i1", cardOf("a"));
      for (const next of watches) expect((await next()).revision).toBe((await other.call("getRoster")).revision);
      await other.service.stop();
      await expect(watches[1]()).rejects.toMatchObject({ reason: "UNAVAILABLE" });
    });

    test("and the lists send large cards in parts", async () => {
      const [a, b] = replicas;
      const names = ["a", "b", "c", "d", "e"];
      for (const name of names) await a.register(name, cardOf(name, [{ name, description: "x".repeat(1_000_000) }]));
      const knownCardIds = [];
      for (const bodies of [2, 2, 1]) {
        const { cards } = await b.call("getRoster", { knownCardIds });
        expect([cards.length, cards.filter(({ card }) => card).length]).toEqual([5, bodies]);
        knownCardIds.push(...cards.filter(({ card }) => card).map(({ id }) => id));
      }
      expect((await b.instances()).map(({ id }) => id)).toEqual(names);
      expect((await b.offerings()).map(({ agent }) => agent)).toEqual(names);
      const next = b.watch("watchInstances");
      for (const count of [2, 2, 1]) expect((await next()).instances).toHaveLength(count);
    });
  });

  describe("instances", () => {
    test("are listed by agent name, and filtered", async () => {
      const [a, b] = replicas;
      await a.register("i1", cardOf("writer", ["write"], { tags: ["text"] }));
      await a.register("i2", cardOf("cleaner", ["clean"], { tags: ["text", "fast"] }));
      await a.register("i3", cardOf("cleaner", ["clean"]), { draining: true });
      await a.renew({ instanceId: "i1", active: 2 });
      const ids = async (filter) => (await b.instances(filter)).map(({ id }) => id);
      expect(await ids({})).toEqual(["i2", "i3", "i1"]);
      expect(await ids({ agent: "cleaner", tags: ["text"] })).toEqual(["i2"]);
      expect(await ids({ capability: "write" })).toEqual(["i1"]);
      expect(await ids({ capability: "write", version: "<99" })).toEqual(["i1"]);
      expect(await ids({ capability: "write", version: ">=99" })).toEqual([]);
      await expect(ids({ version: "1" })).rejects.toThrow("needs its capability");
      expect(await ids({ tags: ["text", "fast"] })).toEqual(["i2"]);
      expect(await ids({ statuses: [BUSY, DRAINING] })).toEqual(["i3", "i1"]);
      await expect(b.call("listInstances", { pageToken: "oops" })).rejects.toThrow('page token "oops"');
    });

    test("are watched as they join, change and leave", async () => {
      const [a, b] = replicas;
      await a.register("i1", cardOf("a", ["c"]));
      const next = b.watch("watchInstances", { filter: { capability: "c" } });
      expect((await next()).instances).toMatchObject([{ id: "i1", status: IDLE }]);
      await a.register("hidden", cardOf("b"));
      await a.renew({ instanceId: "i1", active: 1 });
      expect((await next()).instances).toMatchObject([{ id: "i1", status: BUSY, active: 1 }]);
      await a.register("i2", cardOf("a", ["c"]));
      expect((await next()).instances).toMatchObject([{ id: "i2" }]);
      await a.register("i2", cardOf("a", ["d"]));
      expect((await next()).instances).toMatchObject([{ id: "i2", card: { capabilities: [{ name: "d" }] } }]);
      await a.deregister("i2");
      await a.deregister("i1");
      expect((await next()).instances).toMatchObject([{ id: "i1", status: GONE }]);
    });

    test("quiet watches get heartbeats", async () => {
      const replica = await start({ heartbeatMs: 20, leaseMs: 3_600_000 });
      const [instances, roster] = [replica.watch("watchInstances"), replica.watch("watchRoster")];
      const first = await roster();
      for (const _ of [1, 2, 3]) expect([(await instances()).instances, await roster()]).toEqual([[], first]);
    });
  });

  describe("capabilities", () => {
    const summary = async (replica) =>
      (await replica.offerings()).map(
        (each) => `${each.capability.name} ${each.capability.version} ${each.liveInstances}`,
      );
    const routable = async (replica) =>
      (await replica.call("getRoster")).cards.flatMap(({ card }) => card.capabilities.map(({ name }) => name)).sort();

    test("stay known, newest first, until they are forgotten", async () => {
      const [a, b] = replicas;
      await a.register("i1", cardOf("a", ["c", "d"], { version: "1.9.0" }));
      await a.register("i2", cardOf("a", ["c"], { version: "1.10.0" }));
      await a.deregister("i1");
      expect(await summary(b)).toEqual(["c 1.10.0 1", "c 1.9.0 0", "d 1.9.0 0"]);
      expect(await b.offerings("d")).toMatchObject([{ agent: "a", agentVersion: "1.9.0" }]);
      const forget = (version) => a.call("forgetCapability", { name: "c", version });
      await expect(forget("")).rejects.toMatchObject({
        reason: "INVALID_ARGUMENT",
        message: expect.stringContaining("live instance"),
      });

      const { revision } = await b.call("getRoster");
      expect((await forget("1.9.0")).versions).toEqual(["1.9.0"]);
      expect((await b.call("getRoster", { knownRevision: revision })).revision).not.toBe(revision);
      await expect(forget("1.9.0")).rejects.toMatchObject({ reason: "NOT_FOUND" });
      await a.deregister("i2");
      expect((await forget("")).versions).toEqual(["1.10.0"]);
      expect([await summary(b), await routable(b)]).toEqual([["d 1.9.0 0"], ["d"]]);

      await a.register("i1", cardOf("a", ["c", "d"], { version: "1.9.0" }));
      await a.deregister("i1");
      expect(await routable(b)).toEqual(["c", "d"]);
    });

    test("a later card of the same version describes them anew, and forgets none", async () => {
      const [a, b] = replicas;
      await a.register("i1", cardOf("a", [{ name: "c", description: "old" }, "d"]));
      await a.register("i2", cardOf("a", [{ name: "c", description: "new" }]));
      expect(await b.offerings("c")).toMatchObject([{ capability: { description: "new" }, liveInstances: 2 }]);
      await a.deregister("i1");
      expect([await summary(b), await routable(b)]).toEqual([
        ["c 0.0.0 1", "d 0.0.0 0"],
        ["c", "d"],
      ]);
    });
  });

  describe("configuration", () => configSuite({ shared, replicas, start, ownStore, namespaceOf: () => namespace }));
}

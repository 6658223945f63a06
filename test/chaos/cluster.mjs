import { fileURLToPath } from "node:url";
import { tsImport } from "tsx/esm/api";
import { restartable, startChild, untilReady } from "../../scripts/child.mjs";
import { startNatsCluster } from "../../scripts/nats-cluster.mjs";
import { startPostgresPair } from "../../scripts/postgres-pair.mjs";
import { startService } from "../../scripts/reach-processes.mjs";
import { startRedisCluster, startRedisSentinel } from "../../scripts/redis-topologies.mjs";
import { allOrNone, startNats, startPostgres, startRedis } from "../../scripts/servers.mjs";
import { linkName, orchestrators, routers } from "./layout.mjs";
import { supervise } from "./member.mjs";

const { startProxy } = await tsImport("../support/proxy.ts", import.meta.url);

/** The processes of a run. Where the layout says so, they reach one another through proxies in this one. */
export class Cluster {
  members = {};
  /** By server, where they are replicated. Their processes are among the members. */
  groups = {};
  #proxies = new Map();
  #starting = [];
  #stopped = false;
  #layout;
  #run;

  /** `run` has the `folder` of the logs, and this process's `log`. */
  constructor(layout, run) {
    this.#layout = layout;
    this.#run = run;
  }

  async startMesh() {
    const { registries, hubs, gateways, bridges } = this.#layout;
    await allOrNone(this.#addServers());
    const redis = { REACH_REDIS_URL: ["redis"] };
    const postgres = { REACH_POSTGRES_URL: ["postgres"] };
    const core = { REACH_NATS_URL: ["nats"], REACH_REGISTRY_URL: registries, REACH_CONTEXT_HUB_URL: hubs };
    await allOrNone([
      ...this.#addService("registry", registries, { ...redis, ...postgres }),
      ...this.#addService("context-hub", hubs, postgres),
    ]);
    await allOrNone(this.#addService("router", routers, { ...redis, ...core }));
    await allOrNone([
      ...this.#addService("orchestrator", orchestrators, { REACH_URL: routers }),
      ...this.#addService("bridge", bridges, { REACH_URL: routers }),
      ...this.#addService("gateway", gateways, { REACH_URL: routers }),
    ]);
  }

  /** Runs a script of the load, which gets `options`, its `name`, the logs' `folder` and the routers' `url`. */
  startClient(name, script, options) {
    return this.#add(name, async () => {
      const urls = await this.#addressesFor(name, routers);
      const path = fileURLToPath(new URL(`load/${script}`, import.meta.url));
      let lives = 0;
      return restartable(async () => {
        const given = { ...options, name, life: ++lives, folder: this.#run.folder, url: urls };
        const child = startChild(process.execPath, [path, JSON.stringify(given)], { name });
        await untilReady(child, /^ready$/m);
        return child;
      });
    });
  }

  urlOf(name) {
    return (this.groups[name] ?? this.members[name]).url;
  }

  /** `link` is "from>to", where `to` may be "*". */
  proxiesOf(link) {
    const [from, to] = link.split(">");
    return (to === "*" ? this.#layout.proxied[from] : [to]).map((peer) => this.#proxies.get(linkName(from, peer)));
  }

  async stop() {
    this.#stopped = true;
    await Promise.allSettled(this.#starting);
    await Promise.all(Object.values(this.members).map((member) => member.stop()));
    await Promise.all([...this.#proxies.values()].map((proxy) => proxy.close()));
  }

  #addServers() {
    const { replicated, stores, leaseMs } = this.#layout;
    const [redis, postgres] = [{ fsync: "always" }, { args: ["-c", "max_wal_size=128MB"] }];
    if (!replicated) {
      const starts = { redis: () => startRedis(redis), nats: startNats, postgres: () => startPostgres(postgres) };
      return Object.entries(starts).map(([name, start]) => this.#add(name, start));
    }
    const startRedisGroup = { sentinel: startRedisSentinel, cluster: startRedisCluster }[stores];
    return [
      // Two, so that a write still finds one after a failover.
      this.#addGroup("redis", startRedisGroup({ ...redis, replicas: 2, downAfterMs: Math.round(leaseMs / 2) })),
      this.#addGroup("nats", startNatsCluster()),
      this.#addGroup("postgres", startPostgresPair({ ...postgres, synchronous: true })),
    ];
  }

  #addGroup(name, starting) {
    const added = starting.then((group) => {
      this.groups[name] = group;
      for (const member of group.members) this.members[member.name] = supervise(member.name, member, this.#run);
    });
    this.#starting.push(added);
    return added;
  }

  async #add(name, start) {
    if (this.#stopped) throw new Error(`the run ended before ${name} was started`);
    const starting = start().then((program) => (this.members[name] = supervise(name, program, this.#run)));
    this.#starting.push(starting);
    return starting;
  }

  /** `peers` has, for each variable, the members whose addresses it lists. */
  #addService(service, replicas, peers) {
    return replicas.map((name) =>
      this.#add(name, async () => {
        const env = { ...this.#layout.settings };
        for (const [variable, all] of Object.entries(peers)) env[variable] = `${await this.#addressesFor(name, all)}`;
        return startService(service, { name, env });
      }),
    );
  }

  async #addressesFor(name, peers) {
    const urls = await Promise.all(peers.map((peer) => this.#link(name, peer)));
    // Each begins at another one than the process before it.
    urls.push(...urls.splice(0, Number(name.at(-1)) % urls.length));
    return urls;
  }

  async #link(from, to) {
    if (!this.#layout.proxied[from]?.includes(to)) return this.urlOf(to);
    const proxy = await startProxy(this.members[to].url);
    this.#proxies.set(linkName(from, to), proxy);
    return proxy.url;
  }
}

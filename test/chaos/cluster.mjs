import { fileURLToPath } from "node:url";
import { tsImport } from "tsx/esm/api";
import { restartable, startChild, untilReady } from "../../scripts/child.mjs";
import { startService } from "../../scripts/reach-processes.mjs";
import { allOrNone, startNats, startPostgres, startRedis } from "../../scripts/servers.mjs";
import { linkName, orchestrators, routers } from "./layout.mjs";
import { supervise } from "./member.mjs";

const { startProxy } = await tsImport("../support/proxy.ts", import.meta.url);

/** The processes of a run. Where the layout says so, they reach one another through proxies in this one. */
export class Cluster {
  members = {};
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
    await allOrNone([
      this.#add("redis", () => startRedis({ fsync: "always" })),
      this.#add("nats", () => startNats()),
      this.#add("postgres", () => startPostgres({ args: ["-c", "max_wal_size=128MB"] })),
    ]);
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
    if (!this.#layout.proxied[from]?.includes(to)) return this.members[to].url;
    const proxy = await startProxy(this.members[to].url);
    this.#proxies.set(linkName(from, to), proxy);
    return proxy.url;
  }
}

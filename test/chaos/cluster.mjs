import { fileURLToPath } from "node:url";
import { tsImport } from "tsx/esm/api";
import { restartable, startChild, untilReady } from "../../scripts/child.mjs";
import { startService } from "../../scripts/reach-processes.mjs";
import { allOrNone, startNats, startPostgres, startRedis } from "../../scripts/servers.mjs";
import { linkName, orchestrators, peers, routers, settings } from "./layout.mjs";
import { supervise } from "./member.mjs";

const { startProxy } = await tsImport("../support/proxy.ts", import.meta.url);

const variables = {
  redis: "REACH_REDIS_URL",
  nats: "REACH_NATS_URL",
  postgres: "REACH_POSTGRES_URL",
  registry: "REACH_REGISTRY_URL",
  hub: "REACH_CONTEXT_HUB_URL",
};

/** The processes of a run, each of which reaches the others through proxies in this one. */
export class Cluster {
  members = {};
  #proxies = new Map();
  #starting = [];
  #stopped = false;
  #run;

  /** `run` has the `folder` of the logs, and this process's `log`. */
  constructor(run) {
    this.#run = run;
  }

  async startMesh() {
    await allOrNone([
      this.#add("redis", () => startRedis({ fsync: "always" })),
      this.#add("nats", () => startNats()),
      this.#add("postgres", () => startPostgres({ args: ["-c", "max_wal_size=128MB"] })),
    ]);
    await allOrNone([this.#addService("registry", "registry"), this.#addService("hub", "context-hub")]);
    await allOrNone(routers.map((name) => this.#addService(name, "router")));
    await allOrNone(orchestrators.map((name) => this.#addOrchestrator(name)));
  }

  /** Runs a script of the load, which gets `options`, its `name`, the logs' `folder` and the routers' `url`. */
  startClient(name, script, options) {
    return this.#add(name, async () => {
      const urls = await this.#linkToRouters(name);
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
    return (to === "*" ? peers[from] : [to]).map((peer) => this.#proxies.get(linkName(from, peer)));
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

  #addService(name, service) {
    return this.#add(name, async () => {
      const env = { ...settings };
      for (const peer of peers[name]) env[variables[peer]] = await this.#link(name, peer);
      return startService(service, { name, env });
    });
  }

  #addOrchestrator(name) {
    return this.#add(name, async () => {
      const urls = await this.#linkToRouters(name);
      return startService("orchestrator", { name, env: { ...settings, REACH_URL: urls.join(",") } });
    });
  }

  async #linkToRouters(name) {
    const urls = await Promise.all(routers.map((router) => this.#link(name, router)));
    // Each begins at another router than the client before it.
    urls.push(...urls.splice(0, Number(name.at(-1)) % urls.length));
    return urls;
  }

  async #link(from, to) {
    const proxy = await startProxy(this.members[to].url);
    this.#proxies.set(linkName(from, to), proxy);
    return proxy.url;
  }
}

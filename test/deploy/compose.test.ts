// No container is started here. Compose itself reads the file, and what it would run is run as plain processes.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { copyFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { connect } from "agent-reach";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { commission, startTeam } from "../../examples/research-team/team.mjs";
import { findProgram, freePort, postgresProgram, startPostgres } from "../../scripts/servers.mjs";
import { echoWorkflow, serveEcho } from "../support/echo-agent.ts";
import { cliPath, outputOf, runProcess, runReach, spawnProcess, tempFolder } from "../support/processes.ts";

const adminToken = randomBytes(24).toString("hex");
const secret = "s3cret-$of-orders";
let services: Record<string, ReturnType<typeof JSON.parse>>;

/** In a folder of its own, so that no developer's `.env` is read. */
async function readConfig(env: Record<string, string | undefined>, bridgeEnv?: string, flags: string[] = []) {
  const hasPlugin = (await runProcess("docker", ["compose", "version"])).code === 0;
  const [compose, ...args] = hasPlugin
    ? ["docker", "compose"]
    : [findProgram("docker-compose", "micromamba install -c conda-forge docker-compose")];
  const cwd = tempFolder();
  copyFileSync("docker-compose.yml", join(cwd, "docker-compose.yml"));
  if (bridgeEnv) writeFileSync(join(cwd, "bridge.env"), bridgeEnv);
  const config = await outputOf(compose, [...args, ...flags, "config", "--format", "json"], { cwd, env });
  // Its output is a Compose file too, in which a dollar is doubled.
  return JSON.parse(config.replaceAll("$$", "$")).services;
}

const holding = (all, text: string) => Object.keys(all).filter((name) => JSON.stringify(all[name]).includes(text));

beforeAll(async () => {
  const { stdout: key } = await runReach(["token", "service-key", "bridge"], {
    env: { REACH_ADMIN_TOKEN: adminToken },
  });
  const env = { REACH_ADMIN_TOKEN: adminToken, BRIDGE_KEY: key.trim(), REACH_ENVIRONMENT: "staging" };
  services = await readConfig(env, `REACH_SECRET_ORDERS='${secret}'\n`);
});

test.for([undefined, ""])("it is refused with the admin token %j", async (token) => {
  await expect(readConfig({ REACH_ADMIN_TOKEN: token })).rejects.toThrow(/REACH_ADMIN_TOKEN.*a secret of your own/);
});

test("only the routers and the gateway are published, on loopback, and the stores' network is not the bridge's", () => {
  expect(Object.keys(services).filter((name) => services[name].ports)).toEqual(["gateway", "router"]);
  expect(services.router.ports).toMatchObject([{ host_ip: "127.0.0.1", published: "8477-8478", target: 8478 }]);
  expect(services.gateway.ports).toMatchObject([{ host_ip: "127.0.0.1", published: "8479", target: 8479 }]);
  expect(services.router.container_name).toBeUndefined();
  const on = (network) => Object.keys(services).filter((name) => network in services[name].networks);
  expect(on("default")).toEqual(["bridge", "gateway", "orchestrator", "router"]);
  expect(on("stores")).toEqual(["context-hub", "nats", "postgres", "redis", "registry", "router"]);
});

test("secrets reach the bridge alone, and a service with its own key has no admin token", async () => {
  expect([holding(services, secret), holding(services, "staging")]).toEqual([["bridge"], ["bridge"]]);
  const keys = { ORCHESTRATOR_KEY: "a", BRIDGE_KEY: "b", GATEWAY_KEY: "c" };
  const keyed = await readConfig({ REACH_ADMIN_TOKEN: adminToken, ...keys });
  expect(holding(keyed, adminToken)).toEqual(["context-hub", "registry", "router"]);
});

test("the gateway is given the allowed origins, and a public URL only if there is one", async () => {
  expect(holding(services, "http://gateway:8479")).toEqual(["bridge"]);
  const given = { REACH_GATEWAY_URL: "https://reach.example", REACH_ALLOWED_ORIGINS: "https://app.example" };
  expect((await readConfig({ REACH_ADMIN_TOKEN: adminToken, ...given })).gateway.environment).toMatchObject(given);
});

test("the monitoring profile scrapes each service's HTTP port, on a network that they share", async () => {
  const env = { REACH_ADMIN_TOKEN: adminToken, REACH_METRICS_TOKEN: "the-metrics-token" };
  const { prometheus, grafana, ...rest } = await readConfig(env, undefined, ["--profile", "monitoring"]);
  const [job] = parse(readFileSync("deploy/prometheus/compose.yml", "utf8")).scrape_configs;
  const scraped = Object.fromEntries(job.dns_sd_configs.map(({ names, port }) => [names[0], port]));
  expect(Object.keys(scraped).sort()).toEqual(Object.keys(rest).filter((name) => rest[name].build));
  for (const [name, port] of Object.entries(scraped)) {
    const { command, environment, networks } = rest[name];
    expect(command.join(" ")).toContain(`--host 0.0.0.0 --port ${name === "gateway" ? port : port - 1000}`);
    expect(environment.REACH_METRICS_TOKEN).toBe(env.REACH_METRICS_TOKEN);
    expect(Object.keys(networks).some((network) => network in prometheus.networks)).toBe(true);
  }
  expect(job.authorization.credentials_file).toBe(`/run/secrets/${prometheus.secrets[0].source}`);
  expect(holding({ prometheus, grafana }, adminToken)).toEqual([]);
  for (const { ports, volumes } of [prometheus, grafana]) {
    expect(ports).toMatchObject([{ host_ip: "127.0.0.1" }]);
    const mounted = volumes.filter(({ type }) => type === "bind").map(({ source }) => /deploy\/.*/.exec(source)[0]);
    expect(mounted.filter((path) => !existsSync(path))).toEqual([]);
  }
});

test("each server keeps its data in a volume", () => {
  for (const name of ["redis", "nats", "postgres"]) expect(services[name].volumes).toMatchObject([{ type: "volume" }]);
});

/** Moves a container's text to this machine: its hosts to loopback, its ports to free ones, its volume to a folder. */
function localizer(ports: Record<string, number>) {
  const folder = tempFolder();
  const hosts = new RegExp(`(?<=^|//|@)(${Object.keys(services).join("|")})(?=:\\d)|^0\\.0\\.0\\.0$`);
  return (text: string) =>
    text
      .replace(hosts, "127.0.0.1")
      .replace(/(?<=^|:)\d{4}\b/, (port) => `${ports[port]}`)
      .replace(/^\/data$/, folder);
}

function localCommand([program, ...args]: string[]): [string, string[]] {
  if (program === "reach") return [process.execPath, [cliPath, ...args]];
  if (program === "node") return [process.execPath, args];
  if (program === "pg_isready") return [postgresProgram(program), args];
  return [findProgram(program, `sudo apt-get install ${program}`, { after: ["/usr/sbin"] }), args];
}

/** In a container these listen everywhere; here they may not. */
const onLoopback = { redis: ["--bind", "127.0.0.1"], nats: ["--addr", "127.0.0.1"] };

/** Its members have no right on the context. */
async function runResearchTeam(url: string) {
  const admin = await connect({ url, token: adminToken });
  onTestFinished(() => admin.close());
  const call = ["research.*"];
  const members = {};
  for (const name of ["collector", "cleaner", "analyst", "writer"]) {
    members[name] = (await admin.tokens.create(name, { serve: call, call })).token;
  }
  const team = startTeam({ ...process.env, REACH_URL: url }, { tokens: members });
  onTestFinished(async () => void (await team.dismiss()));
  await team.ready;
  const { token } = await admin.tokens.create("user", {
    call,
    read: ["context:research"],
    write: ["context:research"],
  });
  const user = await connect({ url, token });
  onTestFinished(() => user.close());
  const chain = await user.context.chain(await team.unlessOneQuits((await commission(user)).result()));
  expect([...new Set(chain.map(({ author }) => author))]).toEqual(["user", ...Object.keys(members)]);
}

test("its commands, started in its order, pass its health checks and do a mesh's work on tokens", async () => {
  // Postgres has no command in the file: its image makes the user and the database that the variables name.
  const postgres = await startPostgres();
  onTestFinished(() => postgres.stop());
  const { POSTGRES_USER, POSTGRES_DB } = services.postgres.environment;
  await outputOf(postgresProgram("createdb"), [
    "--maintenance-db",
    postgres.url,
    "--owner",
    POSTGRES_USER,
    POSTGRES_DB,
  ]);

  const ports = { 5432: postgres.port };
  for (const port of [6379, 4222, 8222, 8478, 8479, 8480, 8481, 8482, 8483]) ports[port] = await freePort();

  async function start(name: string) {
    const { build, command, environment = {}, healthcheck, depends_on = {} } = services[name];
    await Promise.all(Object.keys(depends_on).map(up));
    const localize = localizer(ports);
    // Null is a variable that Compose passes on, and that is not set.
    const set = Object.entries<string | null>(environment).filter(([, text]) => text !== null);
    const env = Object.fromEntries(set.map(([key, text]) => [key, localize(text)]));
    const health = async () =>
      (await runProcess(...localCommand(healthcheck.test.slice(1).map(localize)), { env })).code;
    let output = () => "";
    if (command) {
      expect(await health(), `the health check of ${name} before it starts`).not.toBe(0);
      const words = [...(build ? ["reach"] : []), ...command.map(localize), ...(onLoopback[name] ?? [])];
      const child = spawnProcess(...localCommand(words), { env, cwd: tempFolder() });
      output = child.output;
      // Each check of a service is a Node process, too dear to run all through its start.
      if (build) await child.waitFor(/^ready/m);
    }
    await expect
      .poll(async () => (await health()) === 0 || `${name}: ${output()}`, { interval: 250, timeout: 60_000 })
      .toBe(true);
  }
  const started = {};
  function up(name: string) {
    started[name] ??= start(name);
    return started[name];
  }
  await Promise.all(["orchestrator", "bridge", "gateway"].map(up));
  expect(Object.keys(started).sort()).toEqual(Object.keys(services).sort());

  const url = `127.0.0.1:${ports[8478]}`;
  await expect(connect({ url })).rejects.toMatchObject({ reason: "UNAUTHENTICATED" });
  const env = { REACH_URL: url, REACH_TOKEN: adminToken };
  const call = async (name) => JSON.parse(await outputOf(process.execPath, [cliPath, "call", name, "[1]"], { env }));
  await serveEcho(url, adminToken);
  await runReach(["apply", "-"], { env, input: echoWorkflow });
  expect(await call("test.flow")).toEqual({ echoed: [1] });

  const orders = createServer(({ headers }, reply) => {
    reply.setHeader("content-type", "application/json").end(`${headers.authorization === `Bearer ${secret}`}`);
  });
  await once(orders.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void orders.close());
  const environments = { staging: [`http://127.0.0.1:${orders.address().port}`] };
  const http = { environments, path: "/orders", auth: { type: "bearer", secret: "ORDERS" } };
  await runReach(["apply", "-"], { env, input: JSON.stringify({ kind: "Action", name: "order.create", http }) });
  expect(await call("order.create")).toBe(true);
  await runResearchTeam(url);

  const redisSetting = (name: string) => outputOf("redis-cli", ["-p", `${ports[6379]}`, "config", "get", name]);
  expect(await redisSetting("appendonly")).toContain("\nyes");
  expect(await redisSetting("appendfsync")).toContain("\nalways");
  expect(await redisSetting("maxmemory-policy")).toContain("\nnoeviction");
});

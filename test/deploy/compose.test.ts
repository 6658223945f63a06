// No container is started here. Compose itself reads the file, and what it would run is run as plain processes.
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { findProgram, freePort, postgresProgram, startPostgres } from "../../scripts/servers.mjs";
import { echoWorkflow, serveEcho } from "../support/echo-agent.ts";
import { cliPath, outputOf, runProcess, runReach, spawnProcess, tempFolder } from "../support/processes.ts";

let services: Record<string, ReturnType<typeof JSON.parse>>;

beforeAll(async () => {
  const hasPlugin = (await runProcess("docker", ["compose", "version"])).code === 0;
  const [compose, ...args] = hasPlugin
    ? ["docker", "compose"]
    : [findProgram("docker-compose", "micromamba install -c conda-forge docker-compose")];
  ({ services } = JSON.parse(await outputOf(compose, [...args, "config", "--format", "json"])));
});

test("only the routers are published, on loopback, with a port for each of three replicas", () => {
  expect(Object.keys(services).filter((name) => services[name].ports)).toEqual(["router"]);
  expect(services.router.ports).toMatchObject([{ host_ip: "127.0.0.1", published: "8478-8480", target: 8478 }]);
  expect(services.router.container_name).toBeUndefined();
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
      .replace(/\b\d{4}\b/, (port) => `${ports[port]}`)
      .replace(/^\/data$/, folder);
}

function localCommand([program, ...args]: string[]): [string, string[]] {
  if (program === "reach") return [process.execPath, [cliPath, ...args]];
  if (program === "pg_isready") return [postgresProgram(program), args];
  return [findProgram(program, `sudo apt-get install ${program}`, { after: ["/usr/sbin"] }), args];
}

/** In a container these listen everywhere; here they may not. */
const onLoopback = { redis: ["--bind", "127.0.0.1"], nats: ["--addr", "127.0.0.1"] };

test("its commands, started in its order, pass its health checks and run a workflow", async () => {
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
  for (const port of [6379, 4222, 8222, 8478, 8480, 8481, 8482]) ports[port] = await freePort();

  async function start(name: string) {
    const { build, command, environment = {}, healthcheck, depends_on = {} } = services[name];
    await Promise.all(Object.keys(depends_on).map(up));
    const localize = localizer(ports);
    const env = Object.fromEntries(Object.entries<string>(environment).map(([key, text]) => [key, localize(text)]));
    const health = async () =>
      (await runProcess(...localCommand(healthcheck.test.slice(1).map(localize)), { env })).code;
    let output = () => "";
    if (command) {
      expect(await health(), `the health check of ${name} before it starts`).not.toBe(0);
      const words = [...(build ? ["reach"] : []), ...command.map(localize), ...(onLoopback[name] ?? [])];
      ({ output } = spawnProcess(...localCommand(words), { env, cwd: tempFolder() }));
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
  await up("orchestrator");
  expect(Object.keys(started).sort()).toEqual(Object.keys(services).sort());

  const url = `127.0.0.1:${ports[8478]}`;
  await serveEcho(url);
  await runReach(["apply", "-"], { env: { REACH_URL: url }, input: echoWorkflow });
  const { stdout } = await runReach(["call", "test.flow", "[1]"], { env: { REACH_URL: url } });
  expect(JSON.parse(stdout)).toEqual({ echoed: [1] });

  const redisSetting = (name: string) => outputOf("redis-cli", ["-p", `${ports[6379]}`, "config", "get", name]);
  expect(await redisSetting("appendonly")).toContain("\nyes");
  expect(await redisSetting("appendfsync")).toContain("\nalways");
  expect(await redisSetting("maxmemory-policy")).toContain("\nnoeviction");
});

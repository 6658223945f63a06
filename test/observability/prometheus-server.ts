// A real Prometheus on loopback, with the shipped rules.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { findProgram, freePort } from "../../scripts/servers.mjs";
import { runProcess, spawnProcess, tempFolder } from "../support/processes.ts";

export const rulesPath = "deploy/prometheus/rules.yml";
const program = (name: string) => findProgram(name, "sudo apt-get install prometheus");

/** Its output, if it finds fault. */
export async function promtool(args: string[], input?: string) {
  const { code, stdout, stderr } = await runProcess(program("promtool"), args, { input });
  return code === 0 ? "passes" : stdout + stderr;
}

/** The sample configuration, with these targets, a scrape each second, and two seconds for each minute of the rules. */
export async function startPrometheus(urls: string[], token: string) {
  const folder = tempFolder();
  const config = parse(readFileSync("deploy/prometheus/prometheus.yml", "utf8"));
  config.global = { scrape_interval: "1s", evaluation_interval: "500ms" };
  Object.assign(config.scrape_configs[0], {
    authorization: { credentials: token },
    static_configs: [{ targets: urls.map((url) => new URL(url).host) }],
  });
  writeFileSync(join(folder, "prometheus.yml"), stringify(config));
  const quickened = readFileSync(rulesPath, "utf8").replace(/(?<=\[|for: )(\d+)m/g, (_, minutes) => `${2 * minutes}s`);
  writeFileSync(join(folder, "rules.yml"), quickened);

  const address = `127.0.0.1:${await freePort()}`;
  const flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", `--web.listen-address=${address}`];
  await spawnProcess(program("prometheus"), flags, { cwd: folder }).waitFor(/Server is ready/);

  async function api(path: string, parameters: Record<string, string> = {}) {
    const reply = await (await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`)).json();
    if (reply.status !== "success") throw new Error(`${JSON.stringify(parameters)}: ${reply.error}`);
    return reply.data;
  }
  const query = async (expression: string) => (await api("query", { query: expression })).result;
  return {
    api,
    query,
    /** Of a query that gives one series or none. */
    value: async (expression: string) => (await query(expression)).map(({ value }) => Number(value[1]))[0],
  };
}

// grpcurl is given no proto file: all that it knows comes from reflection.
import { beforeAll, expect, test } from "vitest";
import { findProgram } from "../../scripts/servers.mjs";
import { serveEcho } from "../support/echo-agent.ts";
import { outputOf, runProcess, startReach } from "../support/processes.ts";

const grpcurl = findProgram("grpcurl", "micromamba install -c conda-forge grpcurl");
const CALL = "agentreach.router.v1.RouterService/Call";
let url: string;

beforeAll(async () => {
  ({ url } = await startReach(["dev", "--ephemeral", "--port", "0"]));
});

const ask = (...args: string[]) => outputOf(grpcurl, ["-plaintext", url, ...args]);
const call = (task: object) => runProcess(grpcurl, ["-plaintext", "-d", JSON.stringify({ task }), url, CALL]);

test("lists the services, and describes each", async () => {
  const services = (await ask("list")).trim().split("\n");
  expect(services).toEqual(
    expect.arrayContaining([
      "agentreach.context.v1.ContextService",
      "agentreach.registry.v1.RegistryService",
      "agentreach.router.v1.AgentService",
      "agentreach.router.v1.RouterService",
      "grpc.health.v1.Health",
    ]),
  );
  for (const service of services) expect(await ask("describe", service)).toContain("  rpc ");
});

test("describes a message of an imported file", async () => {
  expect(await ask("describe", "agentreach.task.v1.TaskSpec")).toContain("string capability = 2;");
});

test("checks health", async () => {
  expect(JSON.parse(await ask("grpc.health.v1.Health/Check"))).toEqual({ status: "SERVING" });
});

test("makes a call", async () => {
  await serveEcho(url);
  const { stdout, stderr } = await call({ capability: "test.echo", input: { json: '{"text":"你好"}' } });
  expect(stderr).toBe("");
  expect(JSON.parse(JSON.parse(stdout).output.json)).toEqual({ echoed: { text: "你好" } });
});

test("reads a failure's code, reason and advice", async () => {
  await serveEcho(url);
  const { code, stderr } = await call({ capability: "test.ecko", input: { json: "1" } });
  expect(code).not.toBe(0);
  expect(stderr).toContain("Code: NotFound");
  expect(stderr).toContain('"reason": "UNKNOWN_CAPABILITY"');
  expect(stderr).toContain("test.echo");
});

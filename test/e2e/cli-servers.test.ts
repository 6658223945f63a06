import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { clusterEnv, outputOf, runReach, startReach, tempFolder } from "../support/processes.ts";

const onCluster = process.env.REACH_TEST_DRIVERS === "cluster";

test.runIf(!onCluster)(
  "dev --demo prints commands that work, guards its port and folder, and stops cleanly",
  async () => {
    const cwd = tempFolder();
    const dev = await startReach(["dev", "--demo", "--port", "0"], { cwd });
    expect(dev.stdout()).toMatch(/^ready REACH_URL=127\.0\.0\.1:\d+ REACH_GATEWAY_URL=http:\/\/127\.0\.0\.1:\d+\n$/);
    expect(existsSync(join(cwd, ".reach"))).toBe(true);

    await dev.waitFor(/Ctrl-C stops/);
    const pasted = dev
      .stderr()
      .match(/^ {2}\S.*$/gm)
      .join("\n");
    const [tour, sameFolder, samePort] = await Promise.all([
      outputOf("sh", ["-ec", pasted], { cwd: tempFolder() }),
      runReach(["dev", "--port", "0"], { cwd }),
      runReach(["dev", "--ephemeral", "--port", dev.url.split(":")[1]]),
    ]);
    expect(tour).toMatch(/^demo-reader +1\.0\.0/m);
    expect(tour).toContain('{"words":2}');
    expect(tour).toMatch(/^delta +Agents find each other by capability\. Work is never lost\.$/m);
    expect(tour).toContain('{"sentences":2,"words":10,"longest":"Agents find each other by capability."');
    expect(tour).toMatch(/^demo\.digest +succeeded .*\n├─ demo\.split .*\n├─ demo\.count .*\n└─ demo\.count /m);
    expect(tour).toMatch(/^● #2 +final_result +demo-editor /m);
    const [, url, body] = /curl (\S+) -d '(.*)'/.exec(dev.stderr());
    expect(await (await fetch(url, { method: "POST", body })).text()).toBe('{"words":2}');

    expect(sameFolder).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(/\.reach.* in use.*--data/),
    });
    expect(samePort).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(/port is in use.*--port/) });
    expect((await dev.stop("SIGINT")).code).toBe(0);
  },
);

test.runIf(onCluster)("service all is healthy once it is ready, and stops cleanly", async () => {
  const service = await startReach(["service", "all", "--port", "0"], { env: clusterEnv() });
  expect(await runReach(["health", "--url", service.url, "--json"])).toMatchObject({
    code: 0,
    stdout: '{"status":"SERVING"}\n',
  });
  expect(await runReach(["tasks", "--url", service.url, "--json"])).toMatchObject({
    code: 0,
    stdout: '{"tasks":[]}\n',
  });
  expect((await service.stop("SIGTERM")).code).toBe(0);
});

test("a service names the setting that it lacks", async () => {
  const result = await runReach(["service", "context-hub", "--port", "0"], { env: { REACH_POSTGRES_URL: "" } });
  expect(result).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^reach: .*REACH_POSTGRES_URL is not set.*\n$/),
  });
});

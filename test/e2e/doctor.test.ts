import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../../scripts/servers.mjs";
import { runReach } from "../support/processes.ts";
import { useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters();
const embedded = process.env.REACH_TEST_DRIVERS !== "cluster";
const failuresOf = (findings) => findings.filter(({ level }) => level === "failure").map(({ subject }) => subject);

test("a sound mesh passes, with the version of each part, and what is unsafe as a warning", async () => {
  const { mesh } = await setUp();
  const run = (...flags) => runReach(["doctor", "--url", mesh.urls.join(","), ...flags]);
  const [json, strict] = await Promise.all([run("--json"), run("--strict")]);
  const { ok, findings } = JSON.parse(json.stdout);
  expect([json.code, ok, failuresOf(findings)]).toEqual([0, true, []]);
  expect(findings.find(({ check }) => check === "alerts").message).toMatch(/only, since REACH_ALERT_WEBHOOK is not/);
  const versioned = findings.filter(({ check }) => check === "version").map(({ subject }) => subject);
  expect(versioned).toEqual(
    expect.arrayContaining([
      "this command",
      ...mesh.urls.map((url) => `the router at ${url}`),
      "the registry",
      "the context hub",
      ...(embedded ? [] : ["Redis", "NATS", "Postgres"].map((name) => expect.stringContaining(`${name} at `))),
    ]),
  );
  expect(new Set(versioned).size).toBe(versioned.length);
  expect(findings.filter(({ level, nextStep }) => (level === "ok") === Boolean(nextStep))).toEqual([]);
  if (embedded) expect(strict).toMatchObject({ code: 1, stdout: expect.stringMatching(/WARN.*ephemeral.*\n +next: /) });
});

test("it names the parts that are down, and goes on with the others", async () => {
  const { mesh, caller } = await setUp();
  onTestFinished(() => Promise.all([mesh.startHub(), mesh.startRegistry()]));
  await mesh.stopHub();
  expect(new Set(failuresOf(await caller.doctor()))).toEqual(new Set(["the context hub"]));

  await mesh.stopRegistry();
  const dead = `127.0.0.1:${await freePort()}`;
  const { code, stdout } = await runReach(["doctor", "--json", "--url", `${dead},${mesh.urls[0]}`]);
  const { findings } = JSON.parse(stdout);
  expect([code, failuresOf(findings)]).toEqual([1, [`the router at ${dead}`, "the registry", "the context hub"]]);
  expect(findings).toContainEqual(expect.objectContaining({ level: "ok", check: "pauses" }));
});

test("a password given in place of a router's address is not printed", async () => {
  const { code, stdout, stderr } = await runReach(["doctor", "--url", "redis://me:hunter,2@127.0.0.1:1"]);
  expect([code, stdout + stderr]).toEqual([1, expect.stringContaining("host:port")]);
  expect(stdout + stderr).not.toContain("hunter");
});

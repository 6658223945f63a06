import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "agent-reach";
import { describe, expect, onTestFinished, test } from "vitest";
import { runReach, startReach, tempFolder } from "../support/processes.ts";
import { writeFiles } from "../support/project-copy.ts";
import { failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

const setUp = useTwoRouters();
const policy = (fields, capability = "work") => `kind: Policy\ncapability: ${capability}\n${fields}\n`;
const file = (text, name = "work.yaml") => ({ name, text });
const yamlsOf = async (mesh, options?) => (await mesh.config.get(options)).documents.map(({ yaml }) => yaml);

describe("mesh.config", () => {
  test("an apply makes a version, and a dry run or one that changes nothing makes none", async () => {
    const { caller, host, serve, join } = await setUp();
    await serve({ work: () => "done" });
    const [before, after] = [policy("timeout: 5s"), policy("timeout: 6s")];
    expect(await caller.config.apply([file(before)])).toEqual({
      version: 1,
      changes: [{ kind: "Policy", name: "work", action: "added", after: before }],
      warnings: [],
    });
    expect(await host.config.apply([file(policy("Timeout: 5000 ms"), "other.yaml")])).toMatchObject({ changes: [] });
    expect(await host.config.apply([file(after)], { dryRun: true })).toMatchObject({
      version: 1,
      changes: [{ action: "changed", before, after }],
    });
    expect(await host.config.get()).toEqual({
      version: 1,
      documents: [{ kind: "Policy", name: "work", yaml: before, file: "work.yaml" }],
    });
    expect(await (await join({ namespace: "elsewhere" })).config.get()).toEqual({ version: 0, documents: [] });
  });

  test("one mistake keeps every file out, and up to 100 are reported at once", async () => {
    const { caller } = await setUp();
    const bad = policy(Array.from({ length: 103 }, (_, n) => `field${n}: 1`).join("\n"), "other");
    const error = await failureOf(caller.config.apply([file(policy("")), file(bad, "坏.yaml")]));
    expect(error).toMatchObject({ reason: "INVALID_ARGUMENT", retryable: false });
    expect(error.message).toMatch(
      /^nothing was applied, because of 103 mistakes:\n坏\.yaml:3:1: .*坏\.yaml:102:1: .*\nand 3 more$/s,
    );
    expect(error.details.problems[1]).toMatchObject({ file: "坏.yaml", line: 4, column: 1 });
    expect(await caller.config.history()).toEqual([]);
    await expect(caller.config.apply(["work.yaml"])).rejects.toThrow("must be { name, text }");
    await expect(caller.config.apply([], { dryrun: true })).rejects.toThrow('the nearest is "dryRun"');
  });

  test("a rollback brings a whole version back, with the Limit that was pruned", async () => {
    const { caller, host } = await setUp();
    expect((await failureOf(caller.config.rollback())).reason).toBe("NOT_FOUND");
    const first = ["kind: Limit\nname: quota\nrequests: 5/s\n", policy("limits: [quota]")];
    await caller.config.apply(first.map((text) => file(text)));
    await caller.config.apply([file(policy("cache: 1m"))], { prune: true });
    expect(await host.config.rollback({ dryRun: true })).toMatchObject({ version: 2, changes: { length: 2 } });
    expect((await caller.config.rollback()).version).toBe(3);
    expect([await yamlsOf(host), await yamlsOf(host, { version: 2 })]).toEqual([first, [policy("cache: 1m")]]);
    expect(await caller.config.rollback({ version: 1 })).toMatchObject({ version: 3, changes: [] });
    expect((await failureOf(caller.config.rollback({ version: 2 ** 32 - 1 }))).reason).toBe("NOT_FOUND");
    await caller.config.rollback({ version: 0 });
    expect(await yamlsOf(host)).toEqual([]);
    expect(await host.config.history({ before: 4, limit: 2 })).toMatchObject([
      { version: 3, author: "tester", restoredVersion: 1, createdAt: expect.any(Date) },
      {
        version: 2,
        changes: [
          { name: "quota", action: "removed" },
          { name: "work", action: "changed" },
        ],
      },
    ]);
  });
});

describe("routers", () => {
  const enforcing = (maxAttempts) => [file(policy(`enforce: { maxAttempts: ${maxAttempts} }`))];

  /** Each `attemptsOn` asks one router, and no other, what it gives a new task. */
  async function onEachRouter() {
    const { mesh, join, serve } = await setUp();
    await (await serve({ work: () => null })).close();
    const clients = await Promise.all(mesh.urls.map((url) => join({ url })));
    const attemptsOn = async (router) => (await (await clients[router].submit("work")).get()).maxAttempts;
    return { mesh, config: clients[0].config, attemptsOn };
  }

  test("a change is in force on its router when it is answered, and reaches the other by itself", async () => {
    const { config, attemptsOn } = await onEachRouter();
    expect([await attemptsOn(0), await attemptsOn(1)]).toEqual([4, 4]);
    for (const [change, attempts] of [
      [() => config.apply(enforcing(7)), 7],
      [() => config.apply(enforcing(8)), 8],
      [() => config.rollback(), 7],
      [() => config.apply([], { prune: true }), 4],
    ]) {
      await change();
      expect(await attemptsOn(0)).toBe(attempts);
      await expect.poll(() => attemptsOn(1)).toBe(attempts);
    }
  });

  test.each(["concurrency: 1", "rateLimit: 1/d"])(
    "work that %j holds back starts once that is lifted",
    async (rule) => {
      const { caller, serve } = await setUp();
      await caller.config.apply([file(policy(rule))]);
      const [started, finish] = [[], gate()];
      await serve({ work: (n) => started.push(n) && finish.opened });
      const handles = [await caller.submit("work", 1), await caller.submit("work", 2)];
      await untilState(handles[0], "running");
      expect([(await handles[1].get()).state, started]).toEqual(["queued", [1]]);
      await caller.config.rollback();
      await expect.poll(() => started).toEqual([1, 2]);
      finish.open();
    },
  );

  test("with the registry down, a router keeps its policies, and one that restarts takes no task until it has them", async () => {
    const { mesh, config, attemptsOn } = await onEachRouter();
    await config.apply(enforcing(7));
    onTestFinished(() => mesh.startRegistry());
    await mesh.stopRegistry();
    await mesh.stopRouter(1);
    await mesh.startRouter(1);
    const onRestarted = attemptsOn(1);
    expect(await attemptsOn(0)).toBe(7);
    expect((await failureOf(config.apply(enforcing(8)))).reason).toBe("UNAVAILABLE");

    await mesh.startRegistry();
    expect(await onRestarted).toBe(7);
    await expect.poll(() => config.apply(enforcing(9))).toMatchObject({ version: 2 });
    await expect.poll(() => attemptsOn(1)).toBe(9);
  });
});

describe("the command line", () => {
  async function inFolder(files) {
    const { mesh, namespace, caller } = await setUp();
    const cwd = tempFolder();
    writeFiles(cwd, files);
    const env = { REACH_URL: mesh.urls[0], REACH_NAMESPACE: namespace };
    return { caller, cwd, run: (line, input?) => runReach(line.split(" "), { cwd, env, input }) };
  }

  test("applies the manual's file as shown, saved on Windows, and then compares, lists and rolls back", async () => {
    const manual = readFileSync(new URL("../../docs/policies.md", import.meta.url), "utf8");
    const [, text, command, printed] = /```yaml\n(.*?)```.*?\$ npx reach (.*?)\n(.*?)```/s.exec(manual);
    const { run } = await inFolder({
      "orders.yaml": `\uFEFF${text.replaceAll("\n", "\r\n")}`,
      "next/orders.yml": text.replace("5s", "6s"),
    });
    expect(await run(command)).toMatchObject({
      code: 0,
      stdout: printed,
      stderr: 'orders.yaml:2:13: warning: no agent has registered "order.create" yet\n',
    });
    const [dry, shown] = await Promise.all([run("apply next --dry-run"), run("config")]);
    expect(dry.stdout).toMatch(/^changed Policy order\.create\n.*\n- timeout: 5s\n\+ timeout: 6s\n.*version 1 stays/s);
    expect(JSON.parse((await run("apply - --prune --json", shown.stdout)).stdout)).toMatchObject({
      version: 1,
      changes: [],
    });
    expect((await run("config rollback")).stdout).toMatch(/^removed Limit .*version 2 is in force\n$/s);
    const [history, earlier] = await Promise.all([run("config history"), run("config show 1")]);
    expect(history.stdout).toMatch(
      /^2 .* cli +back to 0: removed Limit model-provider, removed Policy order\.create\n1 /m,
    );
    expect(earlier.stdout).toBe(shown.stdout);
  });

  test("reports mistakes by file and line as plain text, and prunes nothing for want of files", async () => {
    const { caller, run } = await inFolder({
      "a\u001b[2J.yaml": policy("priorty: high\ntimeout: 5000"),
      "none/notes.txt": "",
    });
    await caller.config.apply([file(policy(""))]);
    const [bad, none, blank] = await Promise.all([
      run("apply ."),
      run("apply none --prune"),
      run("apply - --prune", ""),
    ]);
    expect(bad).toMatchObject({ code: 1, stdout: "" });
    expect(bad.stderr.split("\n")).toEqual([
      "reach: INVALID_ARGUMENT: nothing was applied, because of 2 mistakes:",
      '  | a\\u001b[2J.yaml:3:1: this Policy has no field "priorty"; did you mean "priority"?',
      "  | a\\u001b[2J.yaml:4:10: timeout is 5000; add its unit, as in 5000s or 5000ms",
      "",
    ]);
    expect(none).toMatchObject({ code: 1, stderr: expect.stringContaining('no .yaml, .yml or .json file in "none"') });
    expect(blank).toMatchObject({ code: 1, stderr: expect.stringContaining("would remove everything") });
    expect((await caller.config.get()).version).toBe(1);
  });

  test.runIf(process.env.REACH_TEST_DRIVERS !== "cluster")(
    "dev --watch follows edits, and outlasts a bad one",
    async () => {
      const cwd = tempFolder();
      writeFiles(cwd, { "config/a.yaml": policy("timeout: 1s", "a"), "config/b.yaml": policy("cache: 1m", "b") });
      const dev = await startReach("dev --ephemeral --port 0 --apply config --watch".split(" "), { cwd });
      const mesh = await connect({ url: dev.url });
      onTestFinished(() => mesh.close());
      const saveByRename = (text) => {
        writeFileSync(join(cwd, "config/.a.tmp"), text);
        renameSync(join(cwd, "config/.a.tmp"), join(cwd, "config/a.yaml"));
      };
      const first = [policy("timeout: 1s", "a"), policy("cache: 1m", "b")];
      expect(await yamlsOf(mesh)).toEqual(first);

      saveByRename(policy("timeout: 2", "a"));
      await dev.waitFor(/config\/a\.yaml:3:10: timeout is 2.*\nthe last good configuration stays/);
      expect(await yamlsOf(mesh)).toEqual(first);
      saveByRename(policy("timeout: 2s", "a"));
      await dev.waitFor(/changed Policy a\nversion 2/);

      renameSync(join(cwd, "config"), join(cwd, "away"));
      await dev.waitFor(/cannot read "config"/);
      rmSync(join(cwd, "away/b.yaml"));
      renameSync(join(cwd, "away"), join(cwd, "config"));
      await expect.poll(() => yamlsOf(mesh)).toEqual([policy("timeout: 2s", "a")]);
      saveByRename("");
      await dev.waitFor(/the files are empty/);
      expect(await yamlsOf(mesh)).toHaveLength(1);
      expect(dev.stderr().match(/timeout is 2/g)).toHaveLength(1);
      expect((await dev.stop("SIGINT")).code).toBe(0);
    },
  );
});

// What a mesh in one process keeps through a kill. A cluster has no folder, so there "reach service all" stands in.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { connect } from "agent-reach";
import { expect, onTestFinished, test } from "vitest";
import { followBackupPage } from "../support/backup-page.ts";
import { clusterEnv, runReach, spawnReach, startReach, tempFolder } from "../support/processes.ts";

const embedded = process.env.REACH_TEST_DRIVERS === "embedded";
const dev = (folder: string) => ["dev", "--port", "0", "--data", folder];

async function connectTo({ url }) {
  const mesh = await connect({ url });
  onTestFinished(() => mesh.close());
  return mesh;
}

const doubler = { name: "doubler", capabilities: { double: async (n) => 2 * n } };

if (embedded) {
  test("a first start that is killed leaves a folder that opens, for one mesh at a time", async () => {
    const folder = join(tempFolder(), "我的 data");
    const killed = spawnReach(dev(folder));
    const databaseBegun = () => ["data.new", "data"].some((name) => existsSync(join(folder, "sql", name, "global")));
    await expect.poll(databaseBegun, { interval: 5, timeout: 90_000 }).toBe(true);
    await killed.stop("SIGKILL");

    const holder = await startReach(dev(folder));
    const mesh = await connectTo(holder);
    const entry = await mesh.context.write({ content: "mine" });
    // A holder that is stopped shows no sign of life, and must keep its folder all the same.
    for (const signal of ["SIGSTOP", "SIGCONT"]) {
      holder.signal(signal);
      const { code, stderr } = await runReach(dev(folder));
      expect(stderr).toContain(`${folder} is in use by process ${holder.pid}`);
      expect(code).not.toBe(0);
    }
    expect(await mesh.context.get(entry.id)).toEqual(entry);
    await mesh.close();
    expect(await holder.stop()).toEqual({ code: 0, signal: null });
  });
}

test("a kill in the middle of writes keeps every queued task, result and entry that was acknowledged", async () => {
  const cwd = tempFolder();
  const [args, env] = embedded ? [dev(join(cwd, ".reach"))] : [["service", "all", "--port", "0"], clusterEnv()];
  const first = await startReach(args, { env });
  const before = await connectTo(first);
  const agent = await before.serve(doubler);
  const done = await before.submit("double", 21);
  await done.result();
  const doneInfo = await done.get();
  await agent.close();

  const entries = [];
  const queued = [];
  const writers = Promise.allSettled([
    (async () => {
      for (;;) {
        const parents = entries.slice(-1).map(({ id }) => id);
        entries.push(await before.context.write({ content: `条目 ${entries.length}`, parents }));
      }
    })(),
    (async () => {
      for (;;) queued.push((await before.submit("double", queued.length)).id);
    })(),
  ]);
  await expect.poll(() => Math.min(entries.length, queued.length)).toBeGreaterThan(30);
  await first.stop("SIGKILL");
  await before.close();
  await writers;
  // What opens next is a backup of the folder, made and restored as the manual says.
  if (embedded) await followBackupPage({ cwd }, "Back up reach dev", "Restore reach dev");

  const after = await connectTo(await startReach(args, { env }));
  expect(await after.task(done.id).get()).toEqual(doneInfo);
  expect(await after.context.chain(entries.at(-1).id)).toEqual(entries);
  expect(await after.capabilities("double")).toHaveLength(1);
  expect((await after.task(queued.at(-1)).get()).state).toBe("queued");
  await after.serve(doubler);
  expect(await Promise.all(queued.map((id) => after.task(id).result()))).toEqual(queued.map((_, n) => 2 * n));
});

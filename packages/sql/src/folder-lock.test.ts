import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readdir, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { lockFolder } from "./folder-lock.ts";

async function scratch() {
  const dir = await mkdtemp(join(tmpdir(), "reach-lock-"));
  onTestFinished(() => rm(dir, { recursive: true }));
  return dir;
}

test.each([
  ["a short path", "data"],
  ["a path too long for a socket", "数据".repeat(40)],
])("%s has one holder, by whatever name it is reached", async (_, name) => {
  const root = await scratch();
  const dir = join(root, name);
  const lock = await lockFolder(dir);
  await symlink(dir, join(root, "alias"));
  await expect(lockFolder(dir)).rejects.toThrow(`${dir} is in use by process ${process.pid}`);
  await expect(lockFolder(join(root, "alias"))).rejects.toThrow("is in use");
  await (await lockFolder(`${dir}2`)).release();
  await lock.release();
  await (await lockFolder(dir)).release();
  expect(await readdir(dir)).toEqual([]);
});

test("of openers that come together, exactly one gets the folder", async () => {
  const dir = await scratch();
  const outcomes = await Promise.allSettled([1, 2, 3, 4].map(() => lockFolder(dir)));
  const locks = outcomes.flatMap(({ value }) => value ?? []);
  expect(locks).toHaveLength(1);
  await locks[0].release();
});

test("a stopped holder keeps the folder, and a killed one loses it", async () => {
  const dir = await scratch();
  const script = `
    const { lockFolder } = await import(${JSON.stringify(new URL("./folder-lock.ts", import.meta.url))});
    await lockFolder(process.argv[1]);
    console.log("locked");
    process.stdin.resume();`;
  const holder = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script, dir]);
  onTestFinished(() => void holder.kill("SIGKILL"));
  await once(holder.stdout, "data");
  holder.kill("SIGSTOP");
  await expect(lockFolder(dir)).rejects.toThrow(`in use by process ${holder.pid}`);
  holder.kill("SIGKILL");
  await once(holder, "exit");
  await (await lockFolder(dir)).release();
  expect(await readdir(dir)).toEqual([]);
});

test("a file in the folder's place is named", async () => {
  const file = join(await scratch(), "notes.txt");
  await writeFile(file, "");
  await expect(lockFolder(file)).rejects.toThrow(`cannot use ${file} as a data folder (it is a file)`);
});

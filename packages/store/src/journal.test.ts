import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { crc32 } from "node:zlib";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { openMemoryStore } from "./memory-store.ts";
import { add, always, increment, put, take } from "./store.suite.ts";

let dir = "";
let file = "";
beforeEach(() => {
  dir = mkdtempSync(join(tmpdir(), "reach-journal-"));
  file = join(dir, "store.journal");
});
afterEach(() => {
  vi.useRealTimers();
  rmSync(dir, { recursive: true });
});

async function open(options = {}) {
  const store = await openMemoryStore({ dir, ...options });
  onTestFinished(() => store.close());
  return store;
}

const everything = {
  records: ["a", "brief", "refused"],
  claims: ["t1", "t2"],
  ranges: ["queue", "held", "counts"].map((index) => ({ index, limit: 9 })),
};
const fill = (store) =>
  store.commit("命名", [
    always(
      put("a", 1, "line\n翻译"),
      put("brief", 1, "", 60_000),
      add("queue", "t1", 1),
      add("queue", "t2", 2),
      take(1),
      increment("n", 2 ** 52),
    ),
    { guards: [{ on: "version", key: "a", version: 0 }], writes: [put("refused", 1)] },
  ]);
const versionOf = async (store) => (await store.read("", { records: ["a"] })).records[0]?.version;

test.each(["replayed", "compacted"])("a %s journal gives the same state, with the same expiries", async (how) => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  let time = 1_000_000;
  const first = await open({ now: () => time });
  await fill(first);
  if (how === "compacted") {
    await first.commit("other", [always(put("large", 1, "x".repeat(2_000_000), 10))]);
    vi.advanceTimersByTime(1_000);
    expect(statSync(file).size).toBeGreaterThan(2_000_000);
    // Only if the record is really dropped does the live size fall.
    time += 11;
    vi.advanceTimersByTime(1_000);
    expect(statSync(file).size).toBeLessThan(1_000);
  }
  await first.commit("命名", [always(add("queue", "t3", 3), increment("n", 1))]);
  const before = await first.read("命名", everything);
  await first.close();

  const second = await open({ now: () => time });
  expect(await second.read("命名", everything)).toEqual(before);
  expect(before.ranges[2]).toEqual([{ member: "n", score: 2 ** 52 + 1 }]);
  const [{ take: later }] = await second.commit("命名", [always(take(1))]);
  expect(later.taken[0].stamp).toBeGreaterThan(before.claims[0].stamp);
  time = 1_060_001;
  expect((await second.read("命名", everything)).records).toEqual([before.records[0], undefined, undefined]);
});

test("data that grows when it is written down is not compacted again and again", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const store = await open();
  await store.commit("", [always(put("a", 1, "\0".repeat(500_000)))]);
  vi.advanceTimersByTime(1_000);
  const { ino } = statSync(file);
  vi.advanceTimersByTime(1_000);
  expect(statSync(file).ino).toBe(ino);
});

test("the clock does not go back over a crash, even from a time that no commit saw", async () => {
  let time = 5_000_000;
  const first = await open({ now: () => time });
  await fill(first);
  time = 6_000_000;
  expect(first.now()).toBe(6_000_000);
  const copy = join(dir, "copy");
  cpSync(file, join(copy, "store.journal"));
  expect((await open({ dir: copy, now: () => 1_000 })).now()).toBeGreaterThanOrEqual(6_000_000);
});

test("time runs on if the wall clock is behind the journal", async () => {
  const ahead = Date.now() + 3_600_000;
  const first = await open({ now: () => ahead });
  await fill(first);
  await first.close();
  const second = await open();
  await expect.poll(() => second.now()).toBeGreaterThan(ahead + 20);
});

test("a tail torn at any byte is dropped, and later commits last", async () => {
  const store = await open({ now: () => 1 });
  await store.commit("", [always(put("a", 1))]);
  const start = statSync(file).size;
  await store.commit("", [always(put("a", 2, "翻译"))]);
  const whole = readFileSync(file);
  await store.close();
  for (let length = start; length < whole.length; length++) {
    writeFileSync(file, whole.subarray(0, length));
    const torn = await open();
    expect(await versionOf(torn)).toBe(1);
    await torn.commit("", [always(put("a", 3))]);
    await torn.close();
    const mended = await open();
    expect(await versionOf(mended)).toBe(3);
    await mended.close();
  }
});

test("other damage stops the start, and changes nothing", async () => {
  const store = await open();
  await fill(store);
  await store.close();
  const whole = readFileSync(file);
  for (let at = 0; at < whole.length - 1; at++) {
    const damaged = Buffer.from(whole);
    damaged[at] ^= 1;
    writeFileSync(file, damaged);
    await expect(open()).rejects.toThrow(`${file} is damaged at byte`);
    expect(readFileSync(file).equals(damaged)).toBe(true);
  }
});

test("whatever else a caller's transaction carries stays out of the file", async () => {
  const store = await open();
  await store.commit("", [{ ...always(put("a", 1, "stored")), draft: "in passing" }]);
  expect(readFileSync(file, "utf8")).toContain("stored");
  expect(readFileSync(file, "utf8")).not.toContain("in passing");
});

test("a newer format is refused by name", async () => {
  const header = '{"format":2}';
  writeFileSync(file, `${crc32(header).toString(16).padStart(8, "0")}${header}\n`);
  await expect(open()).rejects.toThrow("journal format 2, and this version reads format 1");
});

const writer = `
  const { openMemoryStore } = await import(process.argv[1]);
  const store = await openMemoryStore({ dir: process.argv[2] });
  for (let version = ((await store.read("", { records: ["a"] })).records[0]?.version ?? 0) + 1; ; version++) {
    const writes = [{ op: "put", key: "a", version, value: "x".repeat(20_000) }, { op: "add", index: "i", member: "" + version, score: 0 }];
    await store.commit("", [{ guards: [], writes }]).then(() => console.log(version), (error) => console.log(error.message));
    await new Promise((resolve) => setTimeout(resolve));
  }`;

/** Runs the writer until it prints a line that `enough` accepts, kills it, and gives that line. */
async function writeUntil(enough, shellSetup = "") {
  const source = new URL("./memory-store.ts", import.meta.url).href;
  const node = [process.execPath, "--import", "tsx", "--input-type=module", "-e", writer, source, dir];
  const child = spawn("sh", ["-c", `${shellSetup} exec "$@"`, "sh", ...node], { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  try {
    for await (const line of createInterface({ input: child.stdout })) if (enough(line)) return line;
    throw new Error("the writer ended by itself");
  } finally {
    child.kill("SIGKILL");
    await exited;
  }
}

async function expectWhole(atLeast) {
  const store = await open();
  const { records, sizes } = await store.read("", { records: ["a"], sizes: ["i"] });
  expect(records[0].version).toBeGreaterThanOrEqual(atLeast);
  expect(sizes).toEqual([records[0].version]);
  await store.close();
}

test("SIGKILL loses no acknowledged commit, before or after a snapshot", async () => {
  await expectWhole(Number(await writeUntil((line) => Number(line) >= 20)));
  const { ino } = statSync(file);
  await expectWhole(Number(await writeUntil(() => statSync(file).ino !== ino)));
});

test("a journal that cannot grow fails the commit, and stays whole", async () => {
  const line = await writeUntil((each) => Number.isNaN(Number(each)), "ulimit -f 400;");
  expect(line).toContain("cannot write its journal (EFBIG");
  await expectWhole(5);
});

import { appendFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { defaultLimits as limits } from "@agent-reach/protocol";
import { describe, expect, onTestFinished, test } from "vitest";
import { bodiesOf, busSuite, log } from "../bus.suite.ts";
import { openMemoryBus } from "./memory-bus.ts";

busSuite(async (options) => {
  const bus = await openMemoryBus(options);
  return [bus, bus];
});

describe("with a folder", () => {
  function folder() {
    const dir = mkdtempSync(join(tmpdir(), "reach-bus-"));
    onTestFinished(() => rmSync(dir, { recursive: true }));
    const files = () => readdirSync(join(dir, "notices")).map((name) => join(dir, "notices", name));
    async function open(options = {}) {
      const bus = await openMemoryBus({ dir, limits, ...options });
      onTestFinished(() => bus.close());
      return bus;
    }
    return { files, open };
  }

  test("logs outlive a bus that was never closed, and a torn tail is dropped", async () => {
    const { files, open } = folder();
    const position = await (await open()).append(log("t"), "line\n翻译");
    appendFileSync(files()[0], '{"position":1');
    const second = await open();
    expect(await second.readLog(log("t"), 0, 10)).toEqual([{ position, body: "line\n翻译" }]);
    await second.append(log("t"), "next");
    expect(await bodiesOf(await open(), log("t"), position)).toEqual(["next"]);
  });

  test("files go with their entries", async () => {
    const { files, open } = folder();
    const bus = await open({ maxLogBytes: 1_200_000 });
    for (let index = 0; index < 40; index++) await bus.append(log("t"), String(index).padEnd(500_000));
    expect(files()).toHaveLength(1);
    const [oldest] = await bodiesOf(await open({ maxLogBytes: 1_200_000 }), log("t"));
    expect(oldest.trim()).toBe("38");
  });

  test("a newer format and a damaged file are refused by name", async () => {
    const { files, open } = folder();
    await (await open()).append(log("t"), "body");
    const text = readFileSync(files()[0], "utf8");
    writeFileSync(files()[0], text.replace('"version":1', '"version":2'));
    await expect(open()).rejects.toThrow(`${files()[0]} has format version 2`);
    writeFileSync(files()[0], text.replace('"position"', "?"));
    await expect(open()).rejects.toThrow(`${files()[0]} is damaged`);
  });
});

import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Lifetime } from "./lifetime.ts";

test("parts end once, last first, even if one of them fails to", async () => {
  const ended = [];
  const { stop } = await Lifetime.of(async (life) => {
    life.closing({ close: () => void ended.push("driver") });
    life.atEnd(() => Promise.reject(new Error("stuck")));
    life.stopping({ stop: async () => void ended.push("server") });
    return {};
  });
  expect(ended).toEqual([]);
  await expect(stop()).rejects.toThrow("stuck");
  await expect(stop()).rejects.toThrow("stuck");
  expect(ended).toEqual(["server", "driver"]);
});

test("parts that never stop are left behind, and the drivers are still closed to the end", async () => {
  const ended = [];
  const stuck = (name) => ({ stop: () => new Promise(() => ended.push(name)) });
  const { stop } = await Lifetime.of(async (life) => {
    life.closing({ close: () => sleep(50).then(() => void ended.push("driver")) });
    life.stopping(stuck("service"));
    life.stopping(stuck("server"));
    return {};
  }, 10);
  await stop();
  expect(ended).toEqual(["server", "service", "driver"]);
});

test("a start that fails ends what it had started, and keeps its own error", async () => {
  const ended = [];
  const starting = Lifetime.of(async (life) => {
    life.closing({ close: () => void ended.push("driver") });
    life.atEnd(() => Promise.reject(new Error("stuck")));
    throw new Error("no server");
  });
  await expect(starting).rejects.toThrow("no server");
  expect(ended).toEqual(["driver"]);
});

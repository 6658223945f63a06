import { expect, onTestFinished, test, vi } from "vitest";
import { Turnstile } from "./turnstile.ts";

/** Six ask to pass through two places. `inside` lists those that were let in, each with the way to end its work. */
function crowdAt(turnstile = new Turnstile(2, 1000)) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const inside: { name: number; resolve(value: string): void; reject(error: Error): void }[] = [];
  const work = (name: number) => new Promise<string>((resolve, reject) => inside.push({ name, resolve, reject }));
  const passes = [0, 1, 2, 3, 4, 5].map((name) => turnstile.pass(() => work(name)));
  return { inside, passes, names: () => inside.map(({ name }) => name) };
}

test("each that ends, well or badly, lets the next in", async () => {
  const { inside, passes, names } = crowdAt();
  expect(names()).toEqual([0, 1]);
  inside[1].resolve("done");
  inside[0].reject(new Error("refused"));
  await expect(passes[0]).rejects.toThrow("refused");
  expect(await passes[1]).toBe("done");
  await vi.advanceTimersByTimeAsync(0);
  expect(names()).toEqual([0, 1, 2, 3]);
});

test("one that hangs gives up its place, and only once", async () => {
  const { inside, names } = crowdAt();
  await vi.advanceTimersByTimeAsync(1000);
  expect(names()).toEqual([0, 1, 2, 3]);
  inside[0].resolve("late");
  await vi.advanceTimersByTimeAsync(999);
  expect(names()).toEqual([0, 1, 2, 3]);
});

test("places come back when nobody waits", async () => {
  const turnstile = new Turnstile(2, 1000);
  for (const name of [0, 1, 2]) await turnstile.pass(async () => name);
  expect(crowdAt(turnstile).names()).toEqual([0, 1]);
});

import { expect, onTestFinished, test, vi } from "vitest";
import { Pool } from "./pool.ts";

function poolOf(size: number) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const pool = new Pool({ size, idleMs: 1_000 });
  const log: string[] = [];
  async function open(key: string) {
    log.push(`open ${key}`);
    return { close: async () => void log.push(`close ${key}`) };
  }
  return {
    pool,
    borrow: (key: string) => pool.borrow(key, () => open(key)),
    /** What happens in this time. */
    after: (ms: number) => vi.advanceTimersByTimeAsync(ms).then(() => log.splice(0)),
  };
}

test("borrowers share an item, which is closed only when the last has left it idle", async () => {
  const { borrow, after } = poolOf(2);
  const [first, second] = [borrow("a"), borrow("a")];
  first.giveBack();
  expect(await after(5_000)).toEqual(["open a"]);
  second.giveBack();
  await after(999);
  borrow("a").giveBack();
  expect([await after(999), await after(1)]).toEqual([[], ["close a"]]);
});

test("a full pool closes the longest idle, and refuses when all are lent", async () => {
  const { pool, borrow, after } = poolOf(2);
  const [a, b] = [borrow("a"), borrow("b")];
  expect(() => borrow("c")).toThrow("REACH_MAX_GATEWAY_CALLERS");
  b.giveBack();
  a.giveBack();
  borrow("c");
  expect(await after(0)).toEqual(["open a", "open b", "open c", "close b"]);
  await pool.close();
  expect(await after(0)).toEqual(["close a", "close c"]);
});

test("one that failed to open or is spoilt is not lent again, and is not closed under a borrower", async () => {
  const { pool, borrow, after } = poolOf(2);
  await expect(pool.borrow("a", () => Promise.reject(new Error("refused"))).item).rejects.toThrow("refused");
  const [spoilt, other] = [borrow("a"), borrow("a")];
  spoilt.giveBack(true);
  borrow("a");
  expect(await after(5_000)).toEqual(["open a", "open a"]);
  other.giveBack();
  expect(await after(0)).toEqual(["close a"]);
});

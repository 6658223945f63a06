import { defaultLimits } from "@agent-reach/protocol";
import { afterEach, describe, expect, test } from "vitest";
import { type Bus, type LogName, maxBodyBytes } from "./bus.ts";

export interface SuiteOptions {
  limits: typeof defaultLimits;
  maxLogBytes?: number;
}

export const patiently = { timeout: 20_000, interval: 20 };
export const log = (topic: string, more: Partial<LogName> = {}): LogName => ({
  kind: "notices",
  namespace: "default",
  topic,
  ...more,
});
export const bodiesOf = async (bus: Bus, name: LogName, after = 0) =>
  (await bus.readLog(name, after, 1000)).map(({ body }) => body);

export async function inboxOf(bus: Bus, replica: string) {
  const got: string[] = [];
  return { got, inbox: await bus.openInbox(replica, (body) => got.push(body)) };
}

const numbers = (count: number) => Array.from({ length: count }, (_, index) => String(index));
const awkward = ["a.b", "a", "*", ">", "a b", "a\r\nb", "翻译", "", "\ufeffx", "\0", "x".repeat(5000)];

/** What every driver must do. `openPair` gives two replicas' ends of one new, empty bus. */
export function busSuite(openPair: (options: SuiteOptions) => Promise<[Bus, Bus]>) {
  const opened: Bus[] = [];
  async function open(options: Partial<SuiteOptions> = {}) {
    const pair = await openPair({ limits: defaultLimits, ...options });
    opened.push(...pair);
    return pair;
  }
  afterEach(() => Promise.all(opened.splice(0).map((bus) => bus.close())));

  describe("inboxes", () => {
    test("bodies reach their replica alone, unchanged and in order", async () => {
      const [a, b] = await open();
      const [first, second] = [await inboxOf(a, "a"), await inboxOf(b, "b")];
      const bodies = [...awkward, "x".repeat(maxBodyBytes), ...numbers(2000)];
      await Promise.all(bodies.map((body) => a.send("b", body)));
      await a.send("a", "own");
      await expect.poll(() => second.got.length, patiently).toBe(bodies.length);
      expect(second.got).toEqual(bodies);
      await expect.poll(() => first.got, patiently).toEqual(["own"]);
    });

    test("a broadcast reaches every replica, and never inside the call", async () => {
      const [a, b] = await open();
      const [first, second] = [await inboxOf(a, "a"), await inboxOf(b, "b")];
      const sent = [a.broadcast("1"), a.broadcast("2")];
      expect(first.got).toEqual([]);
      await Promise.all(sent);
      await expect.poll(() => [...first.got, ...second.got], patiently).toEqual(["1", "2", "1", "2"]);
    });

    test("an inbox gets nothing from before it opened or after it closed", async () => {
      const [a, b] = await open();
      const old = await inboxOf(b, "b");
      await a.send("b", "early");
      await expect.poll(() => old.got, patiently).toEqual(["early"]);
      await old.inbox.close();
      const { got } = await inboxOf(b, "b");
      await a.send("b", "late");
      await expect.poll(() => got, patiently).toEqual(["late"]);
      expect(old.got).toEqual(["early"]);
    });

    test("a replica's id cannot be a wildcard", async () => {
      const [a] = await open();
      await expect(a.openInbox("*", () => {})).rejects.toMatchObject({ reason: "INVALID_ARGUMENT" });
      await expect(a.send("a b", "")).rejects.toMatchObject({ reason: "INVALID_ARGUMENT" });
    });
  });

  describe("logs", () => {
    test("appends keep their order, and are read in pages from any position", async () => {
      const [a, b] = await open();
      const appends = numbers(60).map((body, index) => a.append(log(index % 3 ? "one" : "other"), body));
      const all = (await Promise.all(appends)).map((position, index) => ({ position, body: String(index) }));
      const entries = all.filter((_, index) => index % 3);
      expect(all.every(({ position }) => Number.isSafeInteger(position))).toBe(true);
      expect(await b.readLog(log("one"), 0, 1000)).toEqual(entries);
      expect(await b.readLog(log("one"), entries[9].position, 5)).toEqual(entries.slice(10, 15));
      expect(await b.readLog(log("one"), entries[39].position, 5)).toEqual([]);
      expect(await b.readLog(log("none"), 0, 5)).toEqual([]);
    });

    test("the end of a log parts what came before from what comes after", async () => {
      const [a, b] = await open();
      const start = await b.endOfLog(log("t"));
      await a.append(log("t"), "before");
      const end = await b.endOfLog(log("t"));
      await a.append(log("t"), "after");
      expect(await bodiesOf(b, log("t"), start)).toEqual(["before", "after"]);
      expect(await bodiesOf(b, log("t"), end)).toEqual(["after"]);
    });

    test("any text names a log of its own, and is a body", async () => {
      const [a, b] = await open();
      const names = [
        ...awkward.flatMap((text) => [log(text), log("t", { namespace: text })]),
        log("b.c", { namespace: "a" }),
        log("c", { namespace: "a.b" }),
        log("a", { kind: "progress" }),
      ];
      const bodyOf = (index: number) => awkward[index % awkward.length];
      await Promise.all(names.map((name, index) => a.append(name, bodyOf(index))));
      for (const [index, name] of names.entries()) expect(await bodiesOf(b, name)).toEqual([bodyOf(index)]);
    });

    test("a body at the limit is kept, one past it is refused, and a page is bounded in bytes", async () => {
      const [a] = await open();
      const body = "é".repeat(maxBodyBytes / 2);
      for (const refused of [a.append(log("t"), `${body}x`), a.send("a", `${body}x`), a.broadcast(`${body}x`)]) {
        await expect(refused).rejects.toMatchObject({ reason: "TOO_LARGE" });
      }
      await Promise.all([a.append(log("t"), body), a.append(log("t"), body)]);
      expect(await bodiesOf(a, log("t"))).toEqual([body]);
    });

    test("a follower gets later bodies of its log, each already readable, until it stops", async () => {
      const [a, b] = await open();
      await a.append(log("t"), "before");
      const [got, witness]: string[][] = [[], []];
      const reads: Promise<string[]>[] = [];
      const stop = await b.follow(log("t"), (body) => {
        got.push(body);
        reads.push(bodiesOf(b, log("t")));
      });
      await Promise.all([a.append(log("other"), "no"), a.append(log("t"), "1"), a.append(log("t"), "2")]);
      await expect.poll(() => got, patiently).toEqual(["1", "2"]);
      expect(await reads[1]).toEqual(["before", "1", "2"]);
      stop();
      await b.follow(log("t"), (body) => witness.push(body));
      await a.append(log("t"), "3");
      await expect.poll(() => witness, patiently).toContain("3");
      expect(got).toEqual(["1", "2"]);
    });

    test("past the bound in bytes the oldest entries go, of that kind only", async () => {
      const [a] = await open({ maxLogBytes: 100_000 });
      await a.append(log("t", { kind: "progress" }), "kept");
      expect(await a.startOfLog(log("t"))).toBeLessThanOrEqual(await a.endOfLog(log("t")));
      const positions: number[] = [];
      for (const number of numbers(30)) positions.push(await a.append(log("t"), number.padEnd(10_000)));
      expect(await a.startOfLog(log("t"))).toBe(positions[20]);
      expect((await bodiesOf(a, log("t"))).map((body) => body.trim())).toEqual(numbers(30).slice(21));
      expect(await bodiesOf(a, log("t", { kind: "progress" }))).toEqual(["kept"]);
    });

    test("entries expire, and positions go on rising", async () => {
      const [a] = await open({ limits: { ...defaultLimits, eventRetentionMs: 200 } });
      const position = await a.append(log("t"), "old");
      await expect.poll(() => bodiesOf(a, log("t")), patiently).toEqual([]);
      expect(await a.append(log("t"), "new")).toBeGreaterThan(position);
    });
  });

  test("a closed bus is not ready, and its calls fail", async () => {
    const [a] = await open();
    expect(a.ready()).toBe(true);
    await a.close();
    expect(a.ready()).toBe(false);
    const calls = [a.send("a", ""), a.append(log("t"), ""), a.readLog(log("t"), 0, 1), a.follow(log("t"), () => {})];
    await Promise.all(calls.map((call) => expect(call).rejects.toMatchObject({ reason: "UNAVAILABLE" })));
  });
}

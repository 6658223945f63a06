import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createConnection, createServer } from "node:net";
import { pipeline } from "node:stream";
import { connect, type Mesh } from "agent-reach";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { startTestMesh } from "../support/mesh.ts";
import { runReach } from "../support/processes.ts";

let running: Awaited<ReturnType<typeof startTestMesh>>;
let mesh: Mesh;
let env: Record<string, string>;

beforeAll(async () => {
  running = await startTestMesh();
});
afterAll(() => running?.close());
beforeEach(async () => {
  env = { REACH_URL: running.urls[0], REACH_NAMESPACE: randomUUID() };
  mesh = await connect({ url: env.REACH_URL, namespace: env.REACH_NAMESPACE, identity: "小李" });
  return () => mesh.close();
});

test("a search gives whole entries, page by page", async () => {
  const best = await mesh.context.write({ summary: "Cheapest offers", content: { 报价: 4200 } });
  const other = await mesh.context.write({ content: "an offer" });
  await mesh.context.write({ content: "something else" });
  const first = await mesh.context.search("offer", { limit: 1 });
  expect(first.entries).toEqual([best]);
  expect(await mesh.context.search("offer", { page: first.next })).toEqual({ entries: [other] });
  expect(await mesh.context.search("报价是4,200吗\0\ud800", { content: false })).toEqual({
    entries: [{ ...best, content: undefined }],
  });
  expect((await mesh.context.search()).entries).toHaveLength(3);
});

test("a content that travels by reference is found by its start, and comes whole", async () => {
  const content = { title: "年度报告 zeppelin", body: "lorem ".repeat(100_000), last: "finale" };
  const { id } = await mesh.context.write({ content });
  expect((await mesh.context.search("zeppelins 报告")).entries).toMatchObject([{ id, content }]);
  expect((await mesh.context.search("finale")).entries).toEqual([]);
});

test("a file is found by its name, until it is erased", async () => {
  const { id } = await mesh.context.write({
    content: { scans: [new File(["x"], "Q3 notes.txt"), new File(["y"], "报价单.pdf")] },
  });
  await mesh.context.write({ content: new Blob(["notes"]) });
  for (const query of ["notes.txt", "q3", "报价"]) {
    expect((await mesh.context.search(query, { content: false })).entries, query).toMatchObject([{ id }]);
  }
  await mesh.context.erase(id);
  expect((await mesh.context.search("notes.txt")).entries).toEqual([]);
});

test("a handler searches as its agent, and each filter finds what it wrote", async () => {
  const goal = await mesh.context.write({ content: "salary", visibleTo: ["analyst"] });
  await mesh.context.write({ content: "salary", visibleTo: ["auditor"] });
  const review = async () => {
    const { entries } = await mesh.context.search("salaries");
    const parents = entries.map(({ id }) => id);
    return (await mesh.context.write({ type: "decision", tags: ["pay", "q3"], project: "audit", parents })).id;
  };
  await mesh.serve({ name: "analyst", capabilities: { review } });
  const entry = await mesh.context.get((await mesh.call("review", null)) as string);
  expect(entry.parents).toEqual([goal.id]);

  const [type, tag, agent, project] = [["decision", "artifact"], "q3", "analyst", "audit"];
  for (const filters of [{ type }, { tag }, { agent }, { project }, { traceId: entry.traceId }, { parent: goal.id }]) {
    expect((await mesh.context.search("", filters)).entries).toEqual([entry]);
  }
  expect((await mesh.context.search("", { agent, since: entry.createdAt })).entries).toEqual([entry]);
  expect((await mesh.context.search("", { agent, until: entry.createdAt })).entries).toEqual([]);
});

test.each([
  [5, {}, /the query of context.search must be a string/],
  ["", { tags: ["a"] }, /no option "tags"; the nearest is "tag"/],
  ["", { since: "yesterday" }, /"since" .* must be a valid Date/],
  ["", { page: "nonsense" }, /the page "nonsense" is not one/],
])("a search for %j with %j is refused", async (query, filters, message) => {
  await expect(mesh.context.search(query as string, filters as object)).rejects.toMatchObject({
    reason: "INVALID_ARGUMENT",
    message: expect.stringMatching(message),
  });
});

test("the command lists matches, and says how to go on", async () => {
  const best = await mesh.context.write({ summary: "供应商 B ships \u001b[2J late" });
  const other = await mesh.context.write({ content: { shipping: "late" } });
  const search = (...args) => runReach(["context", "search", ...args], { env });
  const args = ["late", "shipping", "--since", "1h", "--limit", "1"];
  const [first, none, badDay] = await Promise.all([
    search(...args),
    search("late", "--until", "2020-01-01"),
    search("--since", "2026-02-30"),
  ]);
  expect(first.stdout).toMatch(new RegExp(`^ID .*\n${best.id} +note +小李 .*供应商 B ships .*late\n$`));
  expect(first.stdout).not.toContain("\u001b");
  expect(none).toMatchObject({ code: 0, stdout: "", stderr: "No entries match.\n" });
  expect(badDay.code).not.toBe(0);
  expect(badDay.stderr).toMatch(/2026-02-30.*give a time ago/);

  const more = first.stderr.trim().replace("For more, add ", "").split(" ");
  const second = await search(...args, ...more, "--json");
  expect(JSON.parse(second.stdout)).toEqual({ entries: [JSON.parse(JSON.stringify(other))] });
});

test("the command fetches only the start of a large content, and no file", async () => {
  await mesh.context.write({ content: `zeppelin ${"lorem ".repeat(700_000)}` });
  await mesh.context.write({ content: new File([new Uint8Array(4_000_000)], "zeppelin.bin") });
  let received = 0;
  const meter = createServer((client) => {
    const router = createConnection(Number(env.REACH_URL.split(":").at(-1)), "127.0.0.1");
    router.on("data", (bytes) => (received += bytes.length));
    pipeline(client, router, client, () => {});
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void meter.close());
  await once(meter, "listening");
  const url = `127.0.0.1:${(meter.address() as AddressInfo).port}`;
  const { stdout } = await runReach(["context", "search", "zeppelin", "--url", url], { env });
  expect(stdout).toMatch(/"name":"zeppelin.bin".*\n.*"zeppelin lorem .*…\n$/);
  expect(received).toBeLessThan(1_000_000);
});

test("plain text is stored as a string, and a slip in a flag or an id is pointed out", async () => {
  const reach = (args, input?) => runReach(["context", ...args], { env, input });
  const [listed, piped, misspelt] = await Promise.all([
    reach([
      "write",
      "--text",
      "B ships late",
      "--tag",
      "a,b",
      "--visible-to",
      "auditor,boss",
      "--retention",
      "transient",
    ]),
    reach(["write", "--text", "-"], '\uFEFF"Zeppelins"\r\n{迟到}\n'),
    reach(["search", "--type", "desicion", "--tag", "a,b"]),
  ]);
  expect(listed.stderr).toMatch(/one name.*--tag a --tag b\n.*--visible-to auditor --visible-to boss\n$/);
  expect(misspelt.stderr).toMatch(/--tag a --tag b\n.*"desicion" looks like a misspelt "decision"\nNo entries/);
  expect((await mesh.context.search("zeppelin")).entries).toMatchObject([
    { id: piped.stdout.trim(), content: '"Zeppelins"\r\n{迟到}\n' },
  ]);
  const { stdout } = await reach(["get", listed.stdout.trim()]);
  expect(stdout).toMatch(/tags +"a,b"\n.*visible to +cli, "auditor,boss"\n.*\(in 24h\)\ncontent +"B ships late"/s);
  await expect(mesh.context.get(piped.stdout.slice(0, 8))).rejects.toThrow("whole and not just its start");
});

import { createHash, randomUUID } from "node:crypto";
import { connect, type Mesh } from "agent-reach";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startTestMesh } from "../support/mesh.ts";
import { runReach } from "../support/processes.ts";
import { startProxy } from "../support/proxy.ts";

let running: Awaited<ReturnType<typeof startTestMesh>>;
let mesh: Mesh;
const namespace = randomUUID();
const reach = (...args) =>
  runReach(["context", ...args], { env: { REACH_URL: running.urls[0], REACH_NAMESPACE: namespace } });

beforeAll(async () => {
  running = await startTestMesh();
  mesh = await connect({ url: running.urls[0], namespace, identity: "ann" });
  await Promise.all(
    [
      { id: "goal", type: "task_goal", content: "比较报价" },
      { id: "offer", parents: ["goal"], content: "terms and conditions ".repeat(200), summary: "the offer" },
      { id: "secret", parents: ["offer"], content: "they would take 4200", visibleTo: ["buyer"] },
      { id: "bid", parents: ["secret"], content: { bid: 4200 } },
      { id: "report", parents: ["goal", "bid"], content: "We bid 4,200 euros." },
    ].map((entry) => mesh.context.write(entry)),
  );
});
afterAll(async () => {
  await mesh?.close();
  await running?.close();
});

test("a handler assembles as its agent", async () => {
  const capabilities = { recall: (_input, task) => mesh.context.assemble(task.context.id, { maxTokens: 200 }) };
  await Promise.all(["buyer", "seller"].map((name) => mesh.serve({ name, capabilities })));
  const recall = (agent) => mesh.call("recall", null, { agent, context: "report" });
  expect(await recall("buyer")).toMatchObject({ whole: ["goal", "secret", "bid", "report"], hasHiddenLinks: false });
  expect(await recall("seller")).toEqual({
    text: expect.not.stringContaining("would take"),
    tokens: expect.any(Number),
    encoding: "o200k_base",
    whole: ["goal", "bid", "report"],
    summarized: ["offer"],
    erased: [],
    leftOut: [],
    leftOutCount: 0,
    hasHiddenLinks: true,
  });
});

test.each([
  [undefined, /"maxTokens" .* must be the prompt's budget/],
  [{ maxTokens: 1.5 }, /whole number/],
  [{ max_tokens: 100 }, /the nearest is "maxTokens"/],
  [{ maxTokens: 5 }, /"goal", which comes first; allow at least \d+ tokens/],
])("the options %j are refused", async (options, message) => {
  const refusal = { reason: "INVALID_ARGUMENT", message: expect.stringMatching(message) };
  await expect(mesh.context.assemble("report", options)).rejects.toMatchObject(refusal);
});

test("assemble prints the text that was counted, and its account apart", async () => {
  const { text, tokens } = await mesh.context.assemble("offer", { maxTokens: 100, encoding: "cl100k_base" });
  const { stdout, stderr } = await reach("assemble", "offer", "--max-tokens", "100", "--encoding", "cl100k_base");
  expect(stdout).toBe(text);
  expect(stderr).toBe(`tokens      ${tokens} of 100, in cl100k_base\nwhole       1: goal\nsummarized  1: offer\n`);
});

test("chain draws down from an entry, even a hidden one, and as Mermaid", async () => {
  const [down, chart] = await Promise.all([reach("chain", "secret", "--down"), reach("chain", "report", "--mermaid")]);
  expect(down.stdout).toMatch(/\n○ #1 .*secret +\(hidden\)\n● #2 .*bid +\{"bid":4200\}\n● #3 .*euros\."\n$/);
  expect(chart.stdout.match(/e\d --> e\d/g)).toEqual(["e1 --> e2", "e2 --> e3", "e3 --> e4", "e1 --> e5", "e4 --> e5"]);
});

test("chain finds where a figure first appears, as far as the reader can see", async () => {
  const [outsider, buyer, part] = await Promise.all([
    reach("chain", "report", "--find", "4,200"),
    reach("chain", "report", "--find", "4200", "--identity", "buyer", "--json"),
    reach("chain", "report", "--find", "42"),
  ]);
  expect(outsider.stdout).toMatch(/\nentry +bid\n.*hidden entry secret, which could be the true source/s);
  expect(JSON.parse(buyer.stdout)).toMatchObject({
    origins: [{ id: "secret", author: "ann" }],
    carriers: [{ id: "secret" }, { id: "bid" }, { id: "report" }],
  });
  expect(part).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining('NOT_FOUND: "42" is in no entry'),
  });
});

test("a content past the inline limit, with a file, is assembled, drawn and searched to its end", async () => {
  const plan = new File(["%PDF"], "roof.pdf", { type: "application/pdf" });
  const { id } = await mesh.context.write({ content: { plan, log: `${"no news ".repeat(80_000)}9,600` } });
  const within = (maxTokens) => mesh.context.assemble(id, { maxTokens });
  const [tight, roomy, drawn, found] = await Promise.all([
    within(300),
    within(200_000),
    reach("chain", id),
    reach("chain", id, "--find", "9600"),
  ]);
  expect(tight.text).toContain('shown="excerpt">\n{"plan":null,"log":"no news ');
  expect(roomy.text.slice(0, 200)).toContain('attachments="roof.pdf, application/pdf, 4 bytes, at /plan"');
  expect(roomy.text.slice(-30)).toContain('news 9,600"}');
  expect(drawn.stdout).toContain('{"plan":null,"log":"no news ');
  expect(found.stdout).toMatch(/\npassage +….*no news 9,600"\}\n/);
});

test("chain fetches no file, and a drawing only the start of a large content", async () => {
  const content = new File(["%PDF"], "roof.pdf", { type: "application/pdf" });
  const file = await mesh.context.write({ content });
  const large = await mesh.context.write({ content: "长".repeat(400_000), parents: [file.id], visibleTo: ["cli"] });
  const proxy = await startProxy(running.urls[0]);
  onTestFinished(() => proxy.close());
  const through = async (...args) => (await reach("chain", ...args, "--url", proxy.url)).stdout;
  const fetched = [];
  // A request for a chunk holds the blob's id, and then the chunk's number unless that is 0.
  const fileId = createHash("sha256").update("%PDF").digest("hex");
  void proxy.whenSent(new RegExp(`${fileId}|[0-9a-f]{64}\\x10`)).then(() => fetched.push("more"));

  const described = { name: "roof.pdf", mediaType: "application/pdf", size: 4 };
  const [drawn, found, listed] = await Promise.all([
    through(file.id, "--down"),
    through(file.id, "--find", "roof.pdf"),
    through(file.id, "--json"),
  ]);
  expect(drawn).toMatch(/#1 .* \{"name":"roof.pdf".*\n● #2 .* "长{58}…\n$/);
  expect(found).toContain(`entry    ${file.id}`);
  expect(JSON.parse(listed)).toMatchObject([{ id: file.id, content: described }]);
  expect(fetched).toEqual([]);
  expect(JSON.parse(await through(file.id, "--down", "--json"))).toMatchObject([
    { id: large.id, content: large.content },
  ]);
  expect(fetched).toEqual(["more"]);
});

test("a walk whose connection breaks gives each entry once", async () => {
  const ids = Array.from({ length: 40 }, (_, n) => `long${n}`);
  const content = "- ".repeat(200_000);
  await Promise.all(ids.map((id, n) => mesh.context.write({ id, content, parents: ids.slice(0, n).slice(-1) })));
  const proxy = await startProxy(running.urls[0]);
  const reader = await connect({ url: proxy.url, namespace });
  onTestFinished(() => reader.close().then(proxy.close));
  const walked = [];
  for await (const { id } of reader.context.walk(ids.at(-1))) if (walked.push(id) === 1) proxy.cut();
  expect(walked).toEqual(ids);
});

// The manual's programs and terminal sessions, run as they are printed.
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startTestMesh } from "../support/mesh.ts";
import { cliPath, outputOf, spawnProcess, tempFolder } from "../support/processes.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));
const read = (page) => readFileSync(join(root, page), "utf8");
const blocksOf = (page, language) =>
  [...read(page).matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))].map(([, block]) => block);

let mesh: Awaited<ReturnType<typeof startTestMesh>>;
beforeAll(async () => {
  mesh = await startTestMesh();
});
afterAll(() => mesh.close());

/** Saves the page's programs in a project that has the package, starts its agents, and gives its sessions' outputs. */
async function follow(page, programs) {
  const cwd = tempFolder();
  const options = { cwd, env: { REACH_URL: mesh.urls[0], REACH_NAMESPACE: page } };
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules/agent-reach"));
  for (const [name, source] of Object.entries(programs)) {
    writeFileSync(join(cwd, name), source);
    if (source.includes("mesh.serve(")) await spawnProcess(process.execPath, [name], options).waitFor(/^ready/m);
  }
  const sessions = [];
  for (const block of blocksOf(page, "console")) {
    const [typed, ...printed] = block.split("\n");
    const command = typed.slice("$ ".length).replace("npx reach", `node "${cliPath}"`);
    sessions.push({ printed: printed.join("\n"), got: await outputOf("sh", ["-c", command], options) });
  }
  return sessions;
}

// Its session needs Python too, and so is in test/interop/languages.test.ts.
test("the README's first agent is under 15 lines, and answers", async () => {
  const [source] = blocksOf("README.md", "js");
  expect(source.trimEnd().split("\n").length).toBeLessThan(15);
  const env = { REACH_URL: mesh.urls[0], REACH_NAMESPACE: "readme" };
  await spawnProcess(process.execPath, ["--input-type=module", "--eval", source], { cwd: root, env }).waitFor(/^ready/);
  const answer = await outputOf(process.execPath, [cliPath, "call", "text.clean", '{"text":" hi "}'], { env });
  expect(answer).toBe('{"text":"hi"}\n');
});

test("the getting-started page works from top to bottom", async () => {
  const page = "docs/getting-started.md";
  const programs = blocksOf(page, "js").map((source) => [/^\/\/ (\S+)/.exec(source)[1], source]);
  const sessions = await follow(page, Object.fromEntries(programs));
  expect(sessions).toHaveLength(2);
  for (const { got, printed } of sessions) expect(got).toBe(printed);
});

test("every claim of the guarantees page names a test that exists", () => {
  const page = read("docs/guarantees.md");
  const claims = page
    .split("\n\n")
    .flatMap((block) => (/^\|.*\| Test \|\n/.test(block) ? block.trim().split("\n").slice(2) : []));
  expect(claims.length).toBeGreaterThan(40);
  for (const claim of claims) {
    const named = [...claim.matchAll(/\[([^\]]+)\]\(\.\.\/(\S+\.(?:test|suite)\.ts)\)/g)];
    expect(named, claim).not.toEqual([]);
    for (const [, title, file] of named) expect(read(file), file).toContain(`"${title}`);
  }
});

test("every link of the manual leads to a file, and to a heading if it names one", () => {
  const proseOf = (page) => read(page).replace(/^```.*?^```/gms, "");
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w\- ]/g, "")
      .replaceAll(" ", "-");
  const anchorsOf = (page) => [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) => anchorOf(heading));
  const manual = readdirSync(join(root, "docs")).filter((name) => name.endsWith(".md"));
  const links = ["README.md", "CONTRIBUTING.md", ...manual.map((name) => `docs/${name}`)].flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)\s]+))?\)/g)].map(([, path, anchor]) => ({
      page,
      target: path ? join(dirname(page), path) : page,
      anchor,
    })),
  );
  expect(links.length).toBeGreaterThan(500);
  const leadsThere = ({ target, anchor }) =>
    existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor));
  expect(links.filter((link) => !leadsThere(link))).toEqual([]);
});

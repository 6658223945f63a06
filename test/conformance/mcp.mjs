// Runs the MCP conformance suite against a real gateway's /mcp, at each revision. docs/mcp.md has the counts.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { startMesh } from "agent-reach/testing";
import { startChild } from "../../scripts/child.mjs";
import { findProgram } from "../../scripts/servers.mjs";
import { serveFixtures } from "./mcp-agent.mjs";

const suiteVersion = "0.2.0-alpha.12";
const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "agent-reach");

/** By what the server does not declare, the scenarios, or single checks of one, that need it. These must fail, and no other. */
const undeclared = {
  prompts: [/^prompts-/, /^input-required-result-non-tool-request\b/, /^caching sep-2549-prompts-list-caching-hints$/],
  completions: [/^completion-complete\b/],
  logging: [/^logging-set-level\b/, /^tools-call-with-logging\b/],
  "sampling and roots": [
    /^tools-call-sampling\b/,
    /^input-required-result-(basic-sampling|basic-list-roots|multiple-input-requests|capability-check)\b/,
    /^server-stateless sep-2575-(server-rejects-undeclared-capability|missing-capability-http-400)$/,
  ],
  "resource subscriptions": [/^resources-(un)?subscribe\b/],
  "tools that need the tasks extension": [/^tasks-required-task-error\b/],
};

function installSuite() {
  const folder = join(cache, `mcp-conformance-${suiteVersion}`);
  const program = join(folder, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
  const install = ["install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--loglevel=error"];
  if (!existsSync(program)) {
    execFileSync("npm", [...install, `@modelcontextprotocol/conformance@${suiteVersion}`], { stdio: "inherit" });
  }
  return program;
}

function findNode22() {
  if (Number.parseInt(process.versions.node, 10) >= 22) return process.execPath;
  const folder = join(cache, "node-22");
  const node = join(folder, "bin", "node");
  if (existsSync(node)) return node;
  const micromamba = findProgram("micromamba", "its own installer, or run this with Node 22, which the suite needs");
  execFileSync(micromamba, ["create", "-qy", "-p", folder, "-c", "conda-forge", "nodejs=22"], { stdio: "inherit" });
  return node;
}

/** Gives each scenario's checks. The suite's exit code counts the undeclared features too, so it is not used. */
async function run(node, suite, url, revision) {
  const folder = mkdtempSync(join(tmpdir(), "reach-mcp-conformance-"));
  try {
    const child = startChild(node, [suite, "server", "--url", url, "--requirements", revision, "-o", folder]);
    await child.exited;
    const results = readdirSync(folder).map((name) => [
      name.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, ""),
      JSON.parse(readFileSync(join(folder, name, "checks.json"), "utf8")),
    ]);
    if (results.length === 0) throw new Error(`the suite ran no scenario:\n${child.output()}`);
    return results;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const unused = new Set(Object.values(undeclared).flat());

function report(revision, results) {
  const counts = { passed: 0, skipped: 0, undeclared: 0, failed: 0, checks: 0, warnings: 0 };
  for (const [scenario, checks] of results) {
    const having = (status) => checks.filter((check) => check.status === status);
    const [missing, failures] = [new Set(), []];
    for (const check of having("FAILURE")) {
      const covers = (pattern) => pattern.test(`${scenario} ${check.id}`);
      const [feature, patterns] = Object.entries(undeclared).find(([, all]) => all.some(covers)) ?? [];
      if (feature) missing.add(feature);
      else failures.push(check);
      unused.delete(patterns?.find(covers));
    }
    const passes = having("SUCCESS").length;
    const verdict =
      failures.length > 0 ? "failed" : missing.size > 0 ? "undeclared" : passes > 0 ? "passed" : "skipped";
    counts[verdict]++;
    counts.checks += passes;
    counts.warnings += having("WARNING").length;
    const needs =
      missing.size > 0 ? `; ${having("FAILURE").length - failures.length} need ${[...missing].join(", ")}` : "";
    console.log(`${verdict.padEnd(10)} ${scenario} (${passes} checks pass${needs})`);
    for (const { status, id, errorMessage, description } of [...failures, ...having("WARNING")]) {
      console.log(`  ${status} ${id}: ${errorMessage ?? description}`);
    }
  }
  console.log(`${revision}: ${results.length} scenarios, ${JSON.stringify(counts)}\n`);
  if (counts.failed > 0) process.exitCode = 1;
}

const [suite, node] = [installSuite(), findNode22()];
const mesh = await startMesh();
try {
  await serveFixtures(await mesh.connect());
  for (const revision of ["2026-07-28", "2025-11-25"]) {
    report(revision, await run(node, suite, `${mesh.gatewayUrl}/mcp`, revision));
  }
} finally {
  await mesh.close();
}
for (const pattern of unused) console.log(`nothing that matches ${pattern} failed; take it off the list`);
if (unused.size > 0) process.exitCode = 1;

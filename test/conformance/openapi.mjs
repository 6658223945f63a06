// `npm run conformance:openapi`: Schemathesis on the /openapi.json of a mesh, with authentication off and then on.
// Arguments go on to Schemathesis, as in `-- --seed 2 --max-examples 200`.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startMesh } from "agent-reach/testing";
import { pythonEnv } from "../../scripts/python-env.mjs";
import { askingMs, furnish, keepWorking, rights } from "./openapi-mesh.mjs";

const checks = [
  "status_code_conformance",
  "not_a_server_error",
  "content_type_conformance",
  "response_headers_conformance",
  "response_schema_conformance",
  "unsupported_method",
  "allow_header_conformance",
  "ignored_auth",
];

/** Random ids and options are all refused, so most requests take theirs from these. */
function configOf(dictionaries) {
  const binding = (dictionary) => `{ dictionary = "${dictionary}", probability = 0.8 }`;
  const operations = {
    tasks: "/v1/(tasks|traces)/",
    entries: "/v1/context/",
    questions: "/v1/questions/",
    letters: "/v1/dead-letters/",
    instances: "/v1/instances/",
  };
  return [
    // A task that fails is a 502, 503 or 504, and the mesh has such on purpose.
    'checks.not_a_server_error.expected-statuses = ["2xx", "4xx", "502", "503", "504"]',
    ...Object.entries(dictionaries).map(([name, values]) => `dictionaries.${name}.values = ${JSON.stringify(values)}`),
    `parameters.Reach-Options = ${binding("options")}`,
    `parameters.Reach-Namespace = ${binding("namespaces")}`,
    `parameters.Prefer = ${binding("preferences")}`,
    `parameters."path.capability" = ${binding("capabilities")}`,
    `parameters."query.project" = ${binding("projects")}`,
    `parameters."query.key" = ${binding("keys")}`,
    ...Object.entries(operations).map(
      ([name, path]) => `[[operations]]\ninclude-path-regex = "^${path}"\nparameters."path.id" = ${binding(name)}`,
    ),
  ].join("\n");
}

async function examine(authenticates, bin, cwd) {
  const env = {
    REACH_LOG_LEVEL: "warn",
    REACH_ADMIN_TOKEN: authenticates ? randomBytes(24).toString("hex") : undefined,
  };
  const mesh = await startMesh({ env, limits: { backoffMs: 1, noAgentMs: 200 } });
  const over = new AbortController();
  try {
    const admin = await mesh.connect();
    const dictionaries = await furnish(admin);
    const keeping = keepWorking(admin, over.signal);
    await writeFile(join(cwd, "schemathesis.toml"), configOf(dictionaries));
    const token = authenticates && (await admin.tokens.create("fuzzer", rights)).token;
    const args = [
      ...["run", `${mesh.gatewayUrl}/openapi.json`, "--checks", checks.join(), "--seed", "1", "--max-examples", "25"],
      ...[
        "--suppress-health-check",
        "all",
        "--generation-database",
        "none",
        "--request-timeout",
        String((2 * askingMs) / 1000),
      ],
      ...["--report", "har", "--report-har-path", "requests.har", "--continue-on-failure"],
      ...(token ? ["--header", `Authorization: Bearer ${token}`] : []),
      ...process.argv.slice(2),
    ];
    const [code] = await once(spawn(join(bin, "schemathesis"), args, { cwd, stdio: "inherit" }), "exit");
    over.abort();
    await keeping;
    const { entries } = JSON.parse(await readFile(join(cwd, "requests.har"), "utf8")).log;
    const statuses = {};
    for (const { response } of entries) statuses[response.status] = (statuses[response.status] ?? 0) + 1;
    return { passed: code === 0 && 200 in statuses && !(500 in statuses), requests: entries.length, statuses };
  } finally {
    over.abort();
    await mesh.close();
  }
}

const { bin } = await pythonEnv({ requirements: [join(import.meta.dirname, "openapi-requirements.txt")] });
const folder = await mkdtemp(join(tmpdir(), "reach-openapi-"));
try {
  const results = { off: await examine(false, bin, folder), on: await examine(true, bin, folder) };
  for (const [mode, { passed, requests, statuses }] of Object.entries(results)) {
    console.log(
      `authentication ${mode}: ${passed ? "passed" : "FAILED"}; ${requests} requests; ${JSON.stringify(statuses)}`,
    );
    if (!passed) process.exitCode = 1;
  }
} finally {
  await rm(folder, { recursive: true, force: true });
}

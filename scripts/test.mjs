// `npm test`: the suites that need nothing but Node.
import { spawn } from "node:child_process";
import { once } from "node:events";

const leftOut = {
  "test:cluster": "the drivers and the whole mesh on real servers; needs redis-server, nats-server and Postgres",
  "test:context": "the context hub through the SDK and the CLI; needs those servers",
  "test:teams": "durable handlers, workflows, people and guards; needs those servers",
  "test:security": "tokens, rights, fences, audit and TLS; needs those servers and openssl",
  "test:actions": "the bridge, callbacks and OpenAPI documents; needs those servers",
  "test:gateway": "HTTP, webhooks, MCP and A2A; needs those servers",
  "test:faults":
    "the simulation, faults of the embedded mesh and long outages; needs those servers, openssl and faketime",
  "test:packaging": "installs from a tarball and from a git URL; needs git and the npm registry",
  "test:interop": "other languages and outside clients; needs grpcurl, Python, Go and jq",
  "test:python": "the Python SDK; needs Python 3.10 or later, those servers, openssl and git",
  "test:browser": "the console; needs Chromium",
  "test:observability": "traces, metrics and alert rules; needs those servers, Prometheus and Python",
  "test:deploy": "the cluster script and docker-compose.yml; needs the servers and Docker Compose",
  "test:checks": "shows that the checks can fail; needs git and Python",
};

const projects = ["--project", "unit", "--project", "embedded"];
const vitest = spawn("vitest", ["run", ...projects, ...process.argv.slice(2)], { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => vitest.kill(signal));
const [code] = await once(vitest, "exit");

console.log("Suites left out:");
for (const [script, what] of Object.entries(leftOut)) console.log(`  npm run ${script.padEnd(15)} ${what}`);
process.exitCode = code ?? 1;

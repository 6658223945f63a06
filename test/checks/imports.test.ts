import { mkdirSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import config from "../../.dependency-cruiser.mjs";
import { runProcess, tempFolder } from "../support/processes.ts";
import { writeFiles } from "../support/project-copy.ts";

const workspaces = [
  ...[
    "protocol",
    "sdk",
    "service-kit",
    "store",
    "bus",
    "sql",
    "config",
    "openapi",
    "mcp",
    "a2a",
    "console",
    "mesh",
    "cli",
  ].map((name) => `packages/${name}`),
  ...["router", "registry"].map((name) => `services/${name}`),
];

/** For each rule, a workspace and a line that breaks the rule there. */
const offences = {
  "services-never-import-each-other": ["services/router", 'import "@agent-reach/registry";'],
  "only-mesh-composes-services": ["packages/cli", 'import "@agent-reach/router";'],
  "services-stay-below-composition": ["services/router", 'import "@agent-reach/mesh";'],
  "protocol-keeps-to-its-layer": ["packages/protocol", 'import "@agent-reach/sdk";'],
  "sdk-keeps-to-its-layer": ["packages/sdk", 'import type { Store } from "@agent-reach/store";'],
  "service-kit-keeps-to-its-layer": ["packages/service-kit", 'import "@agent-reach/sql";'],
  "store-keeps-to-its-layer": ["packages/store", 'import "@agent-reach/bus";'],
  "bus-keeps-to-its-layer": ["packages/bus", 'import "@agent-reach/store";'],
  "sql-keeps-to-its-layer": ["packages/sql", 'import "@agent-reach/store";'],
  "config-keeps-to-its-layer": ["packages/config", 'import "@agent-reach/store";'],
  "openapi-keeps-to-its-layer": ["packages/openapi", 'import "@agent-reach/store";'],
  "mcp-keeps-to-its-layer": ["packages/mcp", 'import "@agent-reach/store";'],
  "a2a-keeps-to-its-layer": ["packages/a2a", 'import "@agent-reach/store";'],
  "console-keeps-to-its-layer": ["packages/console", 'import "@agent-reach/store";'],
  "drivers-stay-behind-the-store-port": ["services/router", 'import "ioredis";'],
  "drivers-stay-behind-the-bus-port": ["services/router", 'import "nats";'],
  "drivers-stay-behind-the-sql-port": ["services/registry", 'import "pg";'],
  "cli-loads-servers-lazily": ["packages/cli", 'import "@agent-reach/mesh";'],
  "workspaces-meet-at-their-exports": ["packages/sdk", 'import "../../protocol/src/index.ts";'],
  "no-cycles": ["packages/sdk", 'import "./cycle.ts";'],
  "no-unresolved-imports": ["packages/sdk", 'import "./absent.ts";'],
};

test("each import rule catches its offence, and nothing else is reported", async () => {
  const project = tempFolder();
  const modules = join(project, "node_modules");
  mkdirSync(join(modules, "@agent-reach"), { recursive: true });
  for (const library of ["ioredis", "nats", "pg"])
    symlinkSync(resolve("node_modules", library), join(modules, library));
  for (const folder of workspaces) {
    writeFiles(join(project, folder), { "package.json": '{"exports":"./src/index.ts"}', "src/index.ts": "export {};" });
    symlinkSync(join(project, folder), join(modules, "@agent-reach", folder.split("/")[1]));
  }
  writeFiles(project, {
    ...Object.fromEntries(Object.entries(offences).map(([rule, [folder, line]]) => [`${folder}/src/${rule}.ts`, line])),
    "packages/sdk/src/cycle.ts": 'import "./no-cycles.ts";',
    "packages/cli/src/allowed.ts": 'import "@agent-reach/sdk"; await import("@agent-reach/mesh");',
  });

  const args = ["--config", resolve(".dependency-cruiser.mjs"), "packages", "services"];
  const { code, stdout } = await runProcess("depcruise", args, { cwd: project, env: { NO_COLOR: "1" } });
  const reported = [...stdout.matchAll(/error ([\w-]+):/g)].map(([, rule]) => rule);
  expect(reported.sort()).toEqual(config.forbidden.map(({ name }) => name).sort());
  expect(code).not.toBe(0);
});

import { defineConfig, type UserConfig } from "tsdown";

const imported = {
  index: "packages/sdk/src/index.ts",
  testing: "packages/mesh/src/testing.ts",
  "ai-sdk": "packages/sdk/src/ai-sdk/index.ts",
};
const run = { cli: "packages/cli/src/main.ts", "pglite-worker": "packages/sql/src/pglite-worker.ts" };

const shared: UserConfig = {
  // scripts/bootstrap.mjs moves the files to dist/ without disturbing programs that run from there.
  outDir: ".bundle",
  outputOptions: { chunkFileNames: "chunks/[name]-[hash].js" },
  fixedExtension: false,
  target: "node20.19",
  // The workspaces are bundled; a third-party import that the root package does not declare fails the build.
  deps: { onlyBundle: [] },
  report: false,
  checks: { pluginTimings: false },
};

export default defineConfig([
  { ...shared, entry: { ...imported, ...run }, dts: false },
  // Apart, so that the types hold only what a user can import.
  { ...shared, entry: imported, dts: { emitDtsOnly: true, eager: true } },
]);

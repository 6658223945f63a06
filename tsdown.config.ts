import { defineConfig } from "tsdown";

export default defineConfig({
  entry: {
    index: "packages/sdk/src/index.ts",
    testing: "packages/mesh/src/testing.ts",
    cli: "packages/cli/src/main.ts",
    "pglite-worker": "packages/sql/src/pglite-worker.ts",
  },
  // scripts/bootstrap.mjs moves the files to dist/ without disturbing programs that run from there.
  outDir: ".bundle",
  outputOptions: { chunkFileNames: "chunks/[name]-[hash].js" },
  fixedExtension: false,
  target: "node20.19",
  dts: true,
  // The workspaces are bundled; a third-party import that the root package does not declare fails the build.
  deps: { onlyBundle: [] },
  report: false,
});

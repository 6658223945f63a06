import { readFileSync } from "node:fs";
import { defineConfig, type UserConfig } from "tsdown";

const imported = {
  index: "packages/sdk/src/index.ts",
  testing: "packages/mesh/src/testing.ts",
  "ai-sdk": "packages/sdk/src/ai-sdk/index.ts",
};
const run = { cli: "packages/cli/src/main.ts", "pglite-worker": "packages/sql/src/pglite-worker.ts" };

/**
 * Libraries of so many small files that finding them would be a quarter of a command's start. None is shared with a
 * user's code. Each has the files whose text, or for code whose first comment, its licence asks to be passed on.
 */
const bundled: Record<string, string[]> = {
  "@bufbuild/protobuf": ["dist/esm/index.js", "dist/esm/wire/varint.js"],
  kysely: ["LICENSE"],
  uuid: ["LICENSE.md"],
};

function readNotice(path: string): string {
  const text = readFileSync(path, "utf8");
  return path.endsWith(".js") ? text.slice(0, text.search(/^(?!\/\/)/m)).replace(/^\/\/ ?/gm, "") : text;
}

/** The notices of the libraries that a chunk holds a part of, as comments. */
function noticesOf({ moduleIds }: { moduleIds: string[] }): string {
  return Object.entries(bundled)
    .filter(([name]) => moduleIds.some((id) => id.includes(`/node_modules/${name}/`)))
    .flatMap(([name, files]) => files.map((file) => `/*! ${name}\n${readNotice(`node_modules/${name}/${file}`)}*/`))
    .join("\n");
}

const chunkFileNames = "chunks/[name]-[hash].js";
const shared: UserConfig = {
  // scripts/bootstrap.mjs moves the files to dist/ without disturbing programs that run from there.
  outDir: ".bundle",
  outputOptions: { chunkFileNames },
  fixedExtension: false,
  target: "node20.19",
  // The workspaces are bundled; a third-party import that the root package does not declare fails the build.
  deps: { onlyBundle: [] },
  report: false,
  checks: { pluginTimings: false },
};

export default defineConfig([
  {
    ...shared,
    entry: { ...imported, ...run },
    dts: false,
    deps: { alwaysBundle: [new RegExp(`^(${Object.keys(bundled).join("|")})(/|$)`)], onlyBundle: Object.keys(bundled) },
    // The packaging tests know by the chunk's name that no client loads it.
    outputOptions: {
      chunkFileNames,
      postBanner: noticesOf,
      codeSplitting: { groups: [{ name: "kysely", test: /node_modules\/kysely\// }] },
    },
  },
  // Apart, so that the types hold only what a user can import.
  { ...shared, entry: imported, dts: { emitDtsOnly: true, eager: true } },
]);

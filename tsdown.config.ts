import { readdirSync, readFileSync } from "node:fs";
import { defineConfig, type TsdownPlugin, type UserConfig } from "tsdown";

const imported = {
  index: "packages/sdk/src/index.ts",
  testing: "packages/mesh/src/testing.ts",
  "ai-sdk": "packages/sdk/src/ai-sdk/index.ts",
};
const run = { cli: "packages/cli/src/main.ts", "pglite-worker": "packages/sql/src/pglite-worker.ts" };

/**
 * What a start needs is copied into dist/, since finding and linking its files one by one would take most of that
 * start. Each library stands with the packages that it brings, so that no licence comes in unread. None hands an object
 * to a user's code or takes one, as `@opentelemetry/api` and `ai` do.
 */
const bundled: Record<string, string> = {
  "@bufbuild/protobuf": "",
  "@grpc/grpc-js": "@js-sdsl/ordered-map",
  "@hono/node-server": "",
  "@marcbachmann/cel-js": "",
  commander: "",
  croner: "",
  "csv-stringify": "",
  "eventsource-parser": "",
  "fastest-levenshtein": "",
  hono: "",
  ioredis: "@ioredis/commands debug denque ms redis-errors standard-as-callback",
  kysely: "",
  nats: "nkeys.js tweetnacl",
  pg: `pg-cloudflare pg-connection-string pg-int8 pg-pool pg-protocol pg-types pgpass postgres-array postgres-bytea
    postgres-date postgres-interval split2 xtend`,
  pino: `@pinojs/redact atomic-sleep on-exit-leak-free pino-std-serializers quick-format-unescaped
    safe-stable-stringify sonic-boom thread-stream`,
  porter2: "",
  semver: "",
  "string-width": "ansi-regex get-east-asian-width strip-ansi",
  undici: "",
  uuid: "",
  which: "isexe",
  yaml: "",
  // The whole of zod sets its language for every copy in the process.
  "zod/mini": "",
};
const importOfBundled = new RegExp(`^(${Object.keys(bundled).join("|")})(/|$)`);
const packageOf = (path: string): string => /^(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? path;
/** The libraries ask for these only in features that are not used, or do without them. */
const optional = ["@grpc/proto-loader", "pg-native", "supports-color"];

/**
 * Each file costs a process about 2 ms, so what is always loaded together is one chunk. A chunk holds what matches and
 * all that this imports, unless an earlier one has it. The rest is split at each `import()`.
 */
const chunks: Record<string, RegExp> = {
  protocol: /packages\/protocol\/src\/|node_modules\/(uuid|fastest-levenshtein)\//,
  command: /packages\/cli\/src\/(program|define-command|listening|stop-signal|output\/failure)\.ts/,
  sdk: /packages\/sdk\/src\/(connect|verbatim)\.ts/,
  "client-command": /packages\/cli\/src\/commands\/call\.ts/,
  host: /packages\/mesh\/src\/(cluster|embedded)\.ts|packages\/service-kit\/src\/(?!words)/,
  sql: /packages\/sql\/src\/migrate\.ts|node_modules\/(kysely|pg)\//,
  policies: /packages\/config\/src\/(in-force|policies|expressions\/index)\.ts/,
};

/** Those that have no file for their licence state it here, in a first comment or under a heading. */
const licencesElsewhere: Record<string, string[]> = {
  "@bufbuild/protobuf": ["dist/esm/index.js", "dist/esm/wire/varint.js"],
  "pg-types": ["README.md"],
  pgpass: ["README.md"],
};

function readLicence(path: string): string {
  const text = readFileSync(path, "utf8");
  if (path.endsWith(".js")) return text.slice(0, text.search(/^(?!\/\/)/m)).replace(/^\/\/ ?/gm, "");
  return path.endsWith("README.md") ? text.replace(/^.*^#+ licen[cs]e$/ims, "") : text;
}

function noticeOf(folder: string): string {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const files = licencesElsewhere[name] ?? readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (files.length === 0) throw new Error(`${name} has no licence file; say in licencesElsewhere where its text is`);
  return [`## ${name} ${version}`, ...files.map((file) => readLicence(`${folder}/${file}`).trim())].join("\n\n");
}

const licences: TsdownPlugin = {
  name: "licences",
  generateBundle(_, bundle) {
    const ids = Object.values(bundle).flatMap((file) => (file.type === "chunk" ? file.moduleIds : []));
    const folders = new Set(ids.flatMap((id) => /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+/.exec(id) ?? []));
    const source = ["# The libraries in this bundle", ...[...folders].sort().map(noticeOf)].join("\n\n");
    this.emitFile({ type: "asset", fileName: "licenses.md", source: `${source}\n` });
  },
};

/** On Node 20, pg makes a `Response` to learn whether it runs on Cloudflare, and so loads the whole of `fetch`. */
const notOnCloudflare: TsdownPlugin = {
  name: "not-on-cloudflare",
  transform: {
    filter: { id: /node_modules\/pg\/lib\/stream\.js$/ },
    handler: (code) => code.replace("if (isCloudflareRuntime())", "if (false)"),
  },
};

const chunkFileNames = "chunks/[name]-[hash].js";
const shared: UserConfig = {
  // scripts/bootstrap.mjs moves the files to dist/ without disturbing programs that run from there.
  outDir: ".bundle",
  outputOptions: { chunkFileNames },
  fixedExtension: false,
  target: "node20.19",
  // The workspaces are bundled; a third-party import that the root package does not declare fails the build.
  deps: { onlyBundle: [], neverBundle: [importOfBundled] },
  report: false,
  checks: { pluginTimings: false },
};

export default defineConfig([
  {
    ...shared,
    entry: { ...imported, ...run },
    dts: false,
    deps: {
      alwaysBundle: [importOfBundled],
      onlyBundle: Object.entries(bundled).flatMap(([name, more]) => [packageOf(name), ...(more.match(/\S+/g) ?? [])]),
      neverBundle: optional,
    },
    // No file of ours is imported for its effects, so a package's index brings only what is used of it.
    treeshake: { moduleSideEffects: (id) => (id.includes("/node_modules/") ? undefined : false) },
    plugins: [licences, notOnCloudflare],
    // Nothing is minified, so that a stack trace can be read.
    outputOptions: {
      chunkFileNames,
      comments: false,
      codeSplitting: { groups: Object.entries(chunks).map(([name, test]) => ({ name, test })) },
    },
  },
  // Apart, so that the types hold only what a user can import.
  { ...shared, entry: imported, dts: { emitDtsOnly: true, eager: true } },
]);

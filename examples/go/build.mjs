// Generates the stubs, and builds bin/agent and bin/caller: node examples/go/build.mjs
import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const folder = fileURLToPath(new URL(".", import.meta.url));
const buf = createRequire(import.meta.url).resolve("@bufbuild/buf/bin/buf");
// For a quick first build: no optimising, and none of gRPC's debug pages. With -trimpath, one cache serves every checkout.
const flags = "-buildvcs=false -trimpath -tags=grpcnotrace '-gcflags=all=-N -l -dwarf=false'";
const env = { ...process.env, CGO_ENABLED: "0", GOFLAGS: flags };
const run = (command, ...args) => promisify(execFile)(command, args, { cwd: folder, env });

export async function buildGo() {
  await run("go", "mod", "download").catch((error) => {
    throw error.code === "ENOENT" ? new Error('"go" was not found; install Go 1.24 or later') : error;
  });
  await run(buf, "generate");
  await run("go", "build", "-o", "bin/", "./agent", "./caller");
  return { agent: join(folder, "bin/agent"), caller: join(folder, "bin/caller") };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await buildGo();

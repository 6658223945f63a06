// Installs and builds, if need be. It must run before anything is installed, so it starts with Node's own modules,
// and it prints to stderr alone, because stdout belongs to the command that follows (or to `npm pack`).
import { execFile } from "node:child_process";
import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

/** Shows the program's output only if it fails. */
async function run(command, args, env = {}) {
  try {
    await promisify(execFile)(command, args, { env: { ...process.env, ...env }, maxBuffer: 1 << 26 });
  } catch (error) {
    console.error(`${error.stdout}${error.message}`);
    process.exit(1);
  }
}

function isInstalled() {
  const packagesOf = (lock) => (existsSync(lock) ? JSON.parse(readFileSync(lock, "utf8")).packages : {});
  const installed = packagesOf("node_modules/.package-lock.json");
  return Object.entries(packagesOf("package-lock.json")).every(
    ([path, { version, optional }]) => !path || optional || (path in installed && installed[path].version === version),
  );
}

async function install() {
  console.error("Installing dependencies...");
  // As `prepare`, this inherits the settings of an outer npm, which may be a global install or a dry run.
  const here = ["--prefix=.", "--global=false", "--location=project", "--install-links=false", "--dry-run=false"];
  await run("npm", ["install", "--no-save", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", ...here]);
}

/**
 * Makes `to` hold what `from` holds, while programs may be running from it: an unchanged file is left alone,
 * a changed one is replaced in one step, and chunks arrive before the entries that import them.
 */
function replaceFiles(from, to) {
  const filesOf = (folder) => readdirSync(folder, { recursive: true }).filter((name) => /\.\w+$/.test(name));
  for (const folder of ["chunks", "console"]) mkdirSync(join(to, folder), { recursive: true });
  const built = filesOf(from).sort((a, b) => b.startsWith("chunks") - a.startsWith("chunks"));
  for (const name of built) {
    const [source, target] = [join(from, name), join(to, name)];
    if (!existsSync(target) || !readFileSync(source).equals(readFileSync(target))) renameSync(source, target);
  }
  for (const name of filesOf(to)) if (!built.includes(name)) rmSync(join(to, name));
}

async function build() {
  // Commands started in two terminals at once take turns. The lock is released when this process exits.
  const { lock } = await import("proper-lockfile");
  await lock("node_modules/.build", { realpath: false, retries: { retries: 3000, factor: 1, minTimeout: 100 } });
  // Turbo restores a cached bundle over whatever is there, so it starts from nothing.
  rmSync(".bundle", { recursive: true, force: true });
  await run("node_modules/.bin/turbo", ["run", "bundle", "bundle:console"], { TURBO_TELEMETRY_DISABLED: "1" });
  cpSync("packages/console/dist", ".bundle/console", { recursive: true });
  replaceFiles(".bundle", "dist");
  chmodSync("dist/cli.js", 0o755);
  rmSync(".bundle", { recursive: true });
}

if (!isInstalled()) await install();
await build();

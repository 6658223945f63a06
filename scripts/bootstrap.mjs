// Installs and builds, if need be. It must run before anything is installed, so it imports only Node's own modules,
// and it prints to stderr alone, because stdout belongs to the command that follows (or to `npm pack`).
import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

function run(command, args, env = {}) {
  const { status, error } = spawnSync(command, args, { stdio: ["ignore", 2, 2], env: { ...process.env, ...env } });
  if (status === 0) return;
  console.error(`"${command} ${args.join(" ")}" failed${error ? `: ${error.message}` : ""}`);
  process.exit(1);
}

function isInstalled() {
  const packagesOf = (lock) => (existsSync(lock) ? JSON.parse(readFileSync(lock, "utf8")).packages : {});
  const installed = packagesOf("node_modules/.package-lock.json");
  return Object.entries(packagesOf("package-lock.json")).every(
    ([path, { version, optional }]) => !path || optional || (path in installed && installed[path].version === version),
  );
}

function install() {
  console.error("Installing dependencies...");
  // As `prepare`, this inherits the settings of an outer npm, which may be a global install or a dry run.
  const here = ["--prefix=.", "--global=false", "--location=project", "--install-links=false", "--dry-run=false"];
  run("npm", ["install", "--no-save", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", ...here]);
}

/**
 * Makes `to` hold what `from` holds, while programs may be running from it: an unchanged file is left alone,
 * a changed one is replaced in one step, and chunks arrive before the entries that import them.
 */
function replaceFiles(from, to) {
  const filesOf = (folder) => readdirSync(folder, { recursive: true }).filter((name) => /\.[jt]s$/.test(name));
  mkdirSync(join(to, "chunks"), { recursive: true });
  const built = filesOf(from).sort((a, b) => b.startsWith("chunks") - a.startsWith("chunks"));
  for (const name of built) {
    const [source, target] = [join(from, name), join(to, name)];
    if (!existsSync(target) || !readFileSync(source).equals(readFileSync(target))) renameSync(source, target);
  }
  for (const name of filesOf(to)) if (!built.includes(name)) rmSync(join(to, name));
}

function build() {
  // Turbo restores a cached bundle over whatever is there, so it starts from nothing.
  rmSync(".bundle", { recursive: true, force: true });
  run("node_modules/.bin/turbo", ["run", "bundle"], { TURBO_TELEMETRY_DISABLED: "1" });
  replaceFiles(".bundle", "dist");
  chmodSync("dist/cli.js", 0o755);
  rmSync(".bundle", { recursive: true });
}

if (!isInstalled()) install();
build();

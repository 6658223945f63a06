// Fails if the snapshots in api/ or the reference pages are not what the code gives, or if something that a release
// had is gone. With --write, it first rewrites them. It reads the source, so it needs tsx and no build.
import { cliSnapshot } from "./contracts/cli.mjs";
import { httpSnapshot } from "./contracts/http.mjs";
import { judge } from "./contracts/judge.mjs";
import { pythonSnapshot } from "./contracts/python.mjs";
import { settingsSnapshot, unlistedSettings } from "./contracts/settings.mjs";
import { typescriptSnapshot } from "./contracts/typescript.mjs";
import { cliPage } from "./reference/cli.mjs";
import { errorsPage } from "./reference/errors.mjs";
import { settingsPage } from "./reference/settings.mjs";

const snapshots = {
  "api/typescript.txt": typescriptSnapshot(),
  "api/python.txt": pythonSnapshot(),
  "api/cli.txt": await cliSnapshot(),
  "api/http.txt": httpSnapshot(),
  "api/settings.txt": settingsSnapshot(),
};
const pages = {
  "docs/cli-reference.md": await cliPage(),
  "docs/settings.md": settingsPage(),
  "docs/errors.md": errorsPage(),
};

const faults = [...unlistedSettings(), ...judge({ snapshots, pages, write: process.argv.includes("--write") })];
for (const fault of faults) console.error(`${fault}\n`);
process.exitCode = faults.length > 0 ? 1 : 0;

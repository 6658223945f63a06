// Fails if the protos break clients of the latest release, or of the version before them. That version is the newest
// one on main that differs from the work tree's: main itself would, in a clone of main, be compared with itself.
import { execFileSync, spawnSync } from "node:child_process";
import { releases } from "./releases.mjs";

const git = (...args) => execFileSync("git", args, { encoding: "utf8" }).trim();
const succeeds = (...args) => spawnSync("git", args).status === 0;

const released = releases().at(-1)?.commit;
const main = ["main", "origin/main"].find((ref) => succeeds("rev-parse", "--verify", ref)) ?? "HEAD";
const versions = git("rev-list", "--first-parent", git("merge-base", "HEAD", main), "--", "proto")
  .split("\n")
  .filter((commit) => commit && succeeds("cat-file", "-e", `${commit}:proto`));
const previous = versions.find((commit) => !succeeds("diff", "--quiet", commit, "--", "proto")) ?? versions[0];

if (!previous) console.log(`${main} has no protos yet, so there is nothing to break`);
for (const baseline of new Set([previous, released].filter(Boolean))) {
  console.log(`Comparing the protos with those of ${git("log", "-1", "--format=%h (%s)", baseline)}`);
  const input = execFileSync("git", ["archive", baseline, "proto", "buf.yaml"], { maxBuffer: 1 << 26 });
  const buf = spawnSync("buf", ["breaking", "--against=-#format=tar"], { input, stdio: ["pipe", 1, 2] });
  if (buf.error) throw buf.error;
  process.exitCode ||= buf.status ?? 1;
}

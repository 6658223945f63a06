// The releases of the repository in the current folder. A release is the commit that adds its version to
// api/releases.txt: unlike a tag, that is in every clone, and taking the line out again does not undo it.
import { execFileSync, spawnSync } from "node:child_process";

export const releasesFile = "api/releases.txt";

const git = (cwd, ...args) => execFileSync("git", args, { cwd, encoding: "utf8", maxBuffer: 1 << 26 });

/** Oldest first. `read(path)` gives a file as the release had it, and `changed(path)` what differs under it now. */
export function releases(cwd = ".") {
  if (git(cwd, "rev-parse", "--is-shallow-repository").trim() === "true") {
    throw new Error('this clone has no history to find the releases in; run "git fetch --unshallow"');
  }
  const found = new Map();
  for (const commit of git(cwd, "rev-list", "--reverse", "HEAD", "--", releasesFile).split("\n").filter(Boolean)) {
    const read = (path) => spawnSync("git", ["show", `${commit}:${path}`], { cwd, encoding: "utf8" }).stdout;
    const changed = (path) => git(cwd, "diff", "--name-only", commit, "--", path).split("\n").filter(Boolean);
    for (const version of read(releasesFile).match(/^\d\S*/gm) ?? []) {
      if (!found.has(version)) found.set(version, { version, commit, read, changed });
    }
  }
  return [...found.values()];
}

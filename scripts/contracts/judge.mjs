// A snapshot states one fact on each line, so that a compatible change only adds lines. What follows "#" is a remark.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { diffLines } from "diff";
import { releases } from "../releases.mjs";

const waivers = "api/compatible.txt";
const rewrite = '"npm run generate:contracts"';
const shownLines = 40;

/** Gives the faults of the project in `root`. `snapshots` are lists of lines and `pages` are texts, each by its path. */
export function judge({ snapshots, pages = {}, write = false, root = "." }) {
  const read = (path) => (existsSync(join(root, path)) ? readFileSync(join(root, path), "utf8") : "");
  const texts = Object.entries(snapshots).map(([path, lines]) => [
    path,
    `# Written by ${rewrite}. Each line is a promise to users; see CONTRIBUTING.md.\n${lines.join("\n")}\n`,
  ]);
  const faults = [];
  for (const [path, text] of [...texts, ...Object.entries(pages)]) {
    if (read(path) === text) continue;
    if (write) writeFileSync(join(root, path), text);
    else faults.push(staleness(path, read(path), text));
  }
  const waived = factsOf(read(waivers));
  const released = releases(root);
  for (const [path, text] of texts) {
    const accountedFor = new Set([...factsOf(text), ...waived]);
    for (const release of released) {
      const gone = factsOf(release.read(path)).filter((fact) => !accountedFor.has(fact));
      if (gone.length > 0) faults.push(breakage(path, release, gone));
      for (const fact of gone) accountedFor.add(fact);
    }
  }
  for (const { version, changed } of released) {
    const folder = `test/formats/fixtures/${version}`;
    const files = changed(folder);
    if (files.length === 0) continue;
    faults.push(
      `The fixtures of release ${version} have changed:\n${listed(files)}\nRestore them; see docs/formats.md.`,
    );
  }
  return faults;
}

const factsOf = (text) => text.split("\n").flatMap((line) => line.replace(/(^| {2})# .*/, "").trim() || []);

function listed(lines) {
  const more = lines.length > shownLines ? [`and ${lines.length - shownLines} more`] : [];
  return [...lines.slice(0, shownLines), ...more].map((line) => `  ${line}`).join("\n");
}

function staleness(path, committed, fresh) {
  const changes = diffLines(committed, fresh)
    .filter(({ added, removed }) => added || removed)
    .flatMap(({ added, value }) => value.match(/.+/g)?.map((line) => `${added ? "+" : "-"} ${line}`) ?? []);
  return (
    `${path} is not what the code gives (+ is only in the code, - only in the file):\n${listed(changes)}\n` +
    `If the code is right, run ${rewrite} and commit the result. An edit to the file itself belongs in the code.`
  );
}

function breakage(path, { version, commit }, gone) {
  return (
    `Release ${version} (${commit.slice(0, 7)}) had these in ${path}, and they are now gone or changed:\n${listed(gone)}\n` +
    `Users rely on them: put them back, and add the new form beside the old. If the change can break nobody, copy ` +
    `the lines to ${waivers} and say why.`
  );
}

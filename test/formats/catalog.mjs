// The formats as docs/formats.md lists them, and the fixtures that there are.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { compare } from "semver";

export const fixturesFolder = "test/formats/fixtures";

/** The oldest first. */
export const fixtureVersions = () => readdirSync(fixturesFolder).sort(compare);

export const readFixture = (version, path) => readFileSync(join(fixturesFolder, version, path), "utf8");

/** Each row that has a version: its `name`, the `file` that it links to, and the `places` that it has in backticks. */
export function listedFormats(page = readFileSync("docs/formats.md", "utf8")) {
  const rows = page.matchAll(/^\| \[(.+?)\]\(\.\.\/(.+?)\) \| (\d+) \| (.*) \|$/gm);
  return [...rows].map(([, name, file, version, where]) => ({
    name,
    file,
    version: Number(version),
    places: where.startsWith("none: ") ? undefined : (where.match(/(?<=`)[^` ]+(?=`)/g) ?? []),
  }));
}

export const versionsOf = (formats) => Object.fromEntries(formats.map(({ name, version }) => [name, version]));

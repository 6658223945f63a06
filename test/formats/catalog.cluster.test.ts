import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { outputOf } from "../support/processes.ts";
import { fixturesFolder, fixtureVersions, listedFormats, readFixture, versionsOf } from "./catalog.mjs";
import { fromLines } from "./dumps.mjs";

const formats = listedFormats();
const newest = fixtureVersions().at(-1);
const remake = 'see that test/formats/scene.mjs stores one, and run "npm run generate:fixtures"';

test("docs/formats.md has a row for each version that the code states, and no other", async () => {
  const statesVersion = 'const [a-zA-Z]*[fF]ormat(Version)? = [0-9]+;|[{ "]v"?: ?[0-9]+';
  const sources = ["packages/*/src/*.ts", "services/*/src/*.ts", ":!*.test.ts", ":!*.suite.ts"];
  const found = await outputOf("git", ["grep", "--untracked", "-oE", statesVersion, "--", ...sources]);
  const stated = [...found.matchAll(/^(.+?):.*?(\d+);?$/gm)].map(([, file, version]) => `${file} ${version}`);
  // The tables' rows are compared with a real database, in open.cluster.test.ts.
  const listed = formats.filter(({ name }) => !name.startsWith("`")).map(({ file, version }) => `${file} ${version}`);
  expect([...new Set(listed)].sort()).toEqual([...new Set(stated)].sort());
});

test("the newest fixtures were written in today's formats", () => {
  expect(JSON.parse(readFixture(newest, "written.json")).formats, remake).toEqual(versionsOf(formats));
});

test("they hold each format where its row says, unless that says why not", () => {
  const keys = fromLines(readFixture(newest, "cluster/redis.jsonl")).map(({ key }) => key);
  const rows = readFixture(newest, "cluster/rows.sql");
  const isThere = (place) =>
    existsSync(join(fixturesFolder, newest, place)) ||
    rows.includes(`insert into ${place} `) ||
    keys.some((key) => new RegExp(`[:#]${place.replace(/[A-Z]+/g, ".+")}$`).test(key));
  const missing = formats.filter(({ places }) => places && !(places.length > 0 && places.every(isThere)));
  expect(missing, remake).toEqual([]);
});

import { symlinkSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../../../../test/support/processes.ts";
import { writeFiles } from "../../../../test/support/project-copy.ts";
import { readConfigFiles } from "./find-files.ts";

test("a folder gives each YAML and JSON file below it once, and nothing that an editor leaves", async () => {
  const folder = tempFolder();
  const wanted = ["A.YML", "b.yaml", "sub/c.json"];
  const others = ["b.yaml~", ".b.yaml.swp", "README.md", ".git/x.json", "node_modules/x/package.json"];
  writeFiles(folder, Object.fromEntries([...wanted, ...others].map((name) => [name, `\uFEFF${name}`])));
  symlinkSync("user@host.1", join(folder, ".#b.yaml"));
  symlinkSync("..", join(folder, "sub/loop"));
  const files = await readConfigFiles([folder, join(folder, "b.yaml"), join(folder, "README.md")]);
  const found = files.map(({ name, text }) => [relative(folder, name), text]);
  expect(found).toEqual([...wanted, "README.md"].map((name) => [name, name]));
});

test.each([
  [
    "UTF-16",
    Buffer.from("\uFEFFkind: Policy", "utf16le"),
    /p\.yaml" is not UTF-8 text; save it as UTF-8, not as UTF-16/,
  ],
  ["a code page", Buffer.from("name: café\n", "latin1"), /p\.yaml" is not UTF-8 text/],
  ["too much", Buffer.alloc(2 * 1024 * 1024, "#"), /p\.yaml" is over 1048576 bytes/],
])("a file with %s is refused by name", async (_what, bytes, message) => {
  const folder = tempFolder();
  writeFileSync(join(folder, "p.yaml"), bytes);
  await expect(readConfigFiles([folder])).rejects.toThrow(message);
});

test("a link to a file that has gone is refused, since pruning would take its documents", async () => {
  const folder = tempFolder();
  symlinkSync("gone", join(folder, "p.yaml"));
  await expect(readConfigFiles([folder])).rejects.toThrow(/p\.yaml": there is no such file/);
});

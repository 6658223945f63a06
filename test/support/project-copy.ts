import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { outputOf, tempFolder } from "./processes.ts";

/** A folder with the project's files as they are now, committed or not, and nothing that git ignores. */
export async function copyProject(...paths: string[]) {
  const copy = tempFolder();
  const listed = await outputOf("git", [
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
    "--",
    ...paths,
  ]);
  for (const file of listed.split("\0").filter(existsSync)) cpSync(file, join(copy, file));
  return copy;
}

export function writeFiles(folder: string, files: Record<string, string>) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

/** Commits all that is in a folder, which first becomes a repository if it is not one. */
export async function commitAll(folder: string) {
  const settings = ["user.name=test", "user.email=test@example.invalid", "commit.gpgsign=false"];
  const git = (...args: string[]) =>
    outputOf("git", [...settings.flatMap((each) => ["-c", each]), ...args], { cwd: folder });
  await git("init", "--initial-branch=main");
  await git("add", "--all");
  await git("commit", "--message=Test");
}

import { readFileSync } from "node:fs";
import { outputOf } from "./processes.ts";

/** Runs the blocks of docs/backup.md that begin with these comments, as they are printed. */
export async function followBackupPage(options, ...titles: string[]) {
  const page = readFileSync(new URL("../../docs/backup.md", import.meta.url), "utf8");
  for (const title of titles) {
    const [, commands] = new RegExp(`\`\`\`sh\n# ${title}\n(.*?)\`\`\``, "s").exec(page);
    await outputOf("sh", ["-ec", commands], options);
  }
}

import { fileURLToPath } from "node:url";
import { spawnProcess } from "./processes.ts";

const program = fileURLToPath(new URL("squaring-agent.mjs", import.meta.url));

/** Starts squaring-agent.mjs. `tasks` gives the ids of those that it has reported so. */
export async function startSquarer(urls: string[], namespace = "default") {
  const child = spawnProcess(process.execPath, [program], {
    env: { REACH_URL: urls.join(","), REACH_NAMESPACE: namespace },
  });
  const [, id] = await child.waitFor(/^ready (\S+)\n/m);
  const tasks = (word: "holding" | "aborted") =>
    [...child.stdout().matchAll(new RegExp(`^${word} (\\S+)\n`, "gm"))].map(([, taskId]) => taskId).sort();
  return { ...child, id, tasks };
}

import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { shellWord } from "@agent-reach/protocol";
import which from "which";

/**
 * How to run this very program, `script`, from another terminal. Outside a project that has it, `npx reach` would
 * fetch an unrelated package of that name, so it always comes with the folder to go to.
 */
export function invocationOf(script: string, cwd: string, env: NodeJS.ProcessEnv): { setUp: string[]; reach: string } {
  const isScript = (path: string | null): boolean =>
    path !== null && existsSync(path) && realpathSync(path) === realpathSync(script);
  // npm adds to the PATH, for this terminal alone.
  if (env.npm_command === undefined && isScript(which.sync("reach", { path: env.PATH ?? "", nothrow: true }))) {
    return { setUp: [], reach: "reach" };
  }
  if (isScript(join(cwd, "node_modules/.bin/reach"))) return { setUp: [`cd ${shellWord(cwd)}`], reach: "npx reach" };
  // In a clone `npx reach` is ours too, but npm would run the package's build before each command.
  if (isScript(join(cwd, "dist/cli.js"))) return { setUp: [`cd ${shellWord(cwd)}`], reach: "node dist/cli.js" };
  return { setUp: [], reach: `node ${shellWord(realpathSync(script))}` };
}

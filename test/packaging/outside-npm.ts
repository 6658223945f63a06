import { delimiter, resolve } from "node:path";

/** Takes away what `npm run` added to the environment, which would lend this project's tools to a fresh folder. */
export function outsideNpm() {
  const added = Object.keys(process.env).filter((name) =>
    /^(npm_(package|lifecycle)_|npm_config_local_prefix$|INIT_CWD$)/.test(name),
  );
  const folders = process.env.PATH.split(delimiter).filter((folder) => !folder.includes("node_modules"));
  return {
    ...Object.fromEntries(added.map((name) => [name, undefined])),
    PATH: folders.join(delimiter),
    // A copy that lacks or changes any input of the build misses this cache, and is built afresh.
    TURBO_CACHE_DIR: resolve(".turbo/cache"),
  };
}

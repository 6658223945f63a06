// With `node --import`, prints the URL of every ES module import as it is loaded.
import { writeSync } from "node:fs";
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread) register(import.meta.url);

export function load(url, context, next) {
  writeSync(2, `${url}\n`);
  return next(url, context);
}

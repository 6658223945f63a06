import { fstatSync } from "node:fs";
import { open, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { messageOf, ReachError } from "@agent-reach/protocol";
import { printJsonLine, toJsonLine } from "../output/json.ts";
import type { LineResult } from "./collect.ts";
import type { Progress } from "./progress.ts";

export type Output = (results: AsyncIterable<LineResult>) => Promise<void>;

export function toStdout(progress: Progress): Output {
  return async (results) => {
    for await (const result of results) {
      if (process.stdout.isTTY) progress.hideBar();
      await printJsonLine(result);
    }
  };
}

/** Opens it at once, so that a bad path is known before anything runs, but keeps what it holds until there is a result. */
export async function toFile(path: string, inputPath: string): Promise<Output> {
  function cannotWrite(cause: unknown): never {
    throw new ReachError("INVALID_ARGUMENT", `cannot write ${JSON.stringify(path)}: ${messageOf(cause)}`);
  }
  const source = inputPath === "-" ? fstatSync(0) : await stat(inputPath);
  const target = await stat(path).catch(() => {});
  if (target?.isFile() && target.ino === source.ino && target.dev === source.dev) {
    cannotWrite("it is the input; give --out another file");
  }
  const file = await open(path, "a").catch(cannotWrite);
  let stale = target?.isFile() === true;
  async function* asJsonLines(results: AsyncIterable<LineResult>): AsyncGenerator<string> {
    for await (const result of results) {
      if (stale) await file.truncate();
      stale = false;
      yield `${toJsonLine(result)}\n`;
    }
  }
  return (results) => pipeline(asJsonLines(results), file.createWriteStream()).catch(cannotWrite);
}

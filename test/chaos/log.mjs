// The logs of a run: a JSON Lines file for each process, all in one folder.
import { createReadStream, openSync, readdirSync, writeSync } from "node:fs";
import { basename, join } from "node:path";

/** Milliseconds on the machine's monotonic clock, which all its processes share. */
export const now = () => Number(process.hrtime.bigint() / 1000n) / 1000;

/** Each entry is with the kernel before its writer goes on, so it survives SIGKILL. */
export function openLog(folder, name) {
  const file = openSync(join(folder, `${name}.jsonl`), "ax");
  return (event, fields) => writeSync(file, `${JSON.stringify({ event, at: now(), ...fields })}\n`);
}

/** Gives a function that passes what has been written since its last call to `receive(entry, writer)`. */
export function followLogs(folder, receive) {
  const offsets = new Map();
  return async () => {
    for (const name of readdirSync(folder).filter((name) => name.endsWith(".jsonl"))) {
      const writer = basename(name, ".jsonl");
      let start = offsets.get(name) ?? 0;
      // A last line with no end is still being written, or its writer was killed and did nothing after it.
      let rest = "";
      for await (const text of createReadStream(join(folder, name), { start, encoding: "utf8" })) {
        const lines = (rest + text).split("\n");
        rest = lines.pop();
        for (const line of lines) {
          start += Buffer.byteLength(line) + 1;
          receive(JSON.parse(line), writer);
        }
      }
      offsets.set(name, start);
    }
  };
}

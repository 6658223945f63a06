import { checkName, shellWord } from "@agent-reach/protocol";
import { sharedTaskOptions, type TaskFlags } from "../input/task-flags.ts";
import { counted } from "../output/counted.ts";
import { Interrupted } from "../output/failure.ts";
import { printable, printableJson } from "../output/printable.ts";
import { note } from "../output/streams.ts";
import { stopSignal, whenAborted } from "../stop-signal.ts";
import { withMesh } from "../with-mesh.ts";
import { collect, type LineResult } from "./collect.ts";
import { feed, type Receipt } from "./feeder.ts";
import { readInput } from "./input.ts";
import { toFile, toStdout } from "./output.ts";
import { Progress } from "./progress.ts";
import { Spool } from "./spool.ts";

export interface RunFlags extends TaskFlags {
  name?: string;
  out?: string;
  retryFailed?: boolean;
}

const maxNamedFailures = 5;

/** Keeps nothing of its own between runs: it submits every line each time, and the batch knows which it has. */
export async function runFile(capability: string, path: string, flags: RunFlags): Promise<void> {
  checkName("the capability", capability);
  if (flags.name !== undefined) checkName("the batch's name", flags.name);
  await withMesh(flags, async (mesh) => {
    const input = await readInput(capability, path, flags);
    const name = flags.name ?? input.defaultName;
    const progress = new Progress(input.count, flags.json === true);
    const { out = "-", retryFailed = false } = flags;
    const write = out === "-" ? toStdout(progress) : await toFile(out, path);
    const receipts = await Spool.open<Receipt>();
    const signal = stopSignal();
    let over = false;

    async function* results(): AsyncGenerator<LineResult> {
      for await (const result of collect(mesh, receipts, progress)) {
        // Closing the connection fails every wait, which says nothing of the tasks.
        if (over) return;
        const { line, error } = result;
        if (error && ++progress.failed <= maxNamedFailures) {
          progress.explain(`line:${line}`, `${input.file}:${line}: ${error.reason}: ${error.message.slice(0, 300)}`);
        }
        yield result;
        progress.written++;
      }
    }

    async function interruption(): Promise<never> {
      await whenAborted(signal);
      const advice = `run the same command to go on, or end them with "reach batch cancel ${shellWord(name)}"`;
      throw new Interrupted(`interrupted; the tasks that were submitted keep running; ${advice}`);
    }

    progress.explain("start", `batch ${name}: ${counted(input.count, "line")}`);
    void progress.follow(mesh, name);
    const job = { mesh, name, capability, options: sharedTaskOptions(flags), retryFailed, progress };
    try {
      await Promise.race([Promise.all([feed(job, input, receipts), write(results())]), interruption()]);
    } finally {
      over = true;
      progress.stop();
    }
    summarize(name, progress, flags);
    if (progress.failed > 0) process.exitCode = 1;
  });
}

function summarize(name: string, { written, failed, known, retried }: Progress, { json, retryFailed }: RunFlags): void {
  const reused = known - retried;
  if (json) {
    note(printableJson(JSON.stringify({ name, total: written, succeeded: written - failed, failed, reused, retried })));
    return;
  }
  note(`${counted(written, "line")}: ${written - failed} succeeded, ${failed} failed`);
  if (reused > 0) {
    const advice = `to start afresh, first run "reach batch forget ${printable(shellWord(name))}"`;
    note(`${reused} came from an earlier run; ${advice}`);
  }
  if (failed > 0 && !retryFailed) note("To run the failed again, correct their lines or add --retry-failed.");
}

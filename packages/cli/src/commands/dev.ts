import { resolve } from "node:path";
import { defaultPort } from "@agent-reach/protocol";
import { type Command, Option } from "commander";
import { defineCommand } from "../define-command.ts";
import { addListenFlags, type ListenFlags, printReady } from "../listening.ts";
import { printable } from "../output/printable.ts";
import { note } from "../output/streams.ts";
import { stopSignal, whenAborted } from "../stop-signal.ts";

interface DevFlags extends ListenFlags {
  data: string;
  ephemeral?: boolean;
  demo?: boolean;
}

export function define(program: Command): void {
  const command = defineCommand(program, "dev", "Run the whole mesh in this process, with nothing but Node", [
    "reach dev --demo",
    "reach dev --ephemeral --port 0",
  ]);
  addListenFlags(command, String(defaultPort))
    .option("--data <folder>", "where tasks and context are kept", ".reach")
    .addOption(new Option("--ephemeral", "keep nothing after it stops").conflicts("data"))
    .option("--demo", "serve a few small agents, and say what to try")
    .action(run);
}

async function run(flags: DevFlags): Promise<void> {
  const { host, port = defaultPort, allowUnauthenticatedRemote } = flags;
  const dataDir = flags.ephemeral ? undefined : resolve(flags.data);
  const stop = stopSignal();
  if (!flags.json) note(`Starting a mesh that keeps ${dataDir ? `its data in ${printable(dataDir)}` : "nothing"}.`);
  const { startEmbedded } = await import("@agent-reach/mesh");
  const mesh = await startEmbedded({ dataDir, listen: { host, port, allowUnauthenticatedRemote }, env: process.env });
  try {
    const demo = flags.demo ? await (await import("../demo/demo.ts")).startDemo(mesh.address) : undefined;
    await printReady("REACH_URL", mesh.address, flags);
    if (demo && !flags.json) note(demo.tour);
    await whenAborted(stop);
    await demo?.stop();
  } finally {
    await mesh.stop();
  }
}

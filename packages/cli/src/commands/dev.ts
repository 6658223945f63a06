import { resolve } from "node:path";
import { setFlagsFromString } from "node:v8";
import { adminTokensOf, defaultPort } from "@agent-reach/protocol";
import { type Command, Option } from "commander";
import type { AppliedFolder } from "../config/applied-folder.ts";
import { defineCommand } from "../define-command.ts";
import { addListenFlags, httpPortOf, type ListenFlags, printReady } from "../listening.ts";
import { printable } from "../output/printable.ts";
import { note } from "../output/streams.ts";
import { stopSignal, whenAborted } from "../stop-signal.ts";

interface DevFlags extends ListenFlags {
  data: string;
  ephemeral?: boolean;
  demo?: boolean;
  apply?: string;
  watch?: boolean;
}

/**
 * The bytes of WebAssembly that a function runs before V8 optimises it. At Node 20's tenth of this, much of what PGlite
 * runs only to start is optimised, which is a third of the start's CPU time. What is hot still gets there.
 */
const wasmTieringBudget = 20_000_000;

export function define(program: Command): void {
  const command = defineCommand(program, "dev", "Run the whole mesh in this process, with nothing but Node", [
    "reach dev --demo",
    "reach dev --ephemeral --port 0",
    "reach dev --apply config/ --watch",
  ]);
  addListenFlags(command, String(defaultPort))
    .option("--data <folder>", "where tasks and context are kept", ".reach")
    .addOption(new Option("--ephemeral", "keep nothing after it stops").conflicts("data"))
    .option("--demo", "put a few small agents to work, and say what to try")
    .option("--apply <folder>", "make the files in it the whole configuration")
    .option("--watch", "apply them again after each edit")
    .action(run);
}

async function readFolder(flags: DevFlags, command: Command): Promise<AppliedFolder | undefined> {
  if (flags.watch && (flags.apply ?? "-") === "-") command.error("--watch needs --apply with a folder or a file");
  if (flags.apply === undefined) return undefined;
  return (await import("../config/applied-folder.ts")).AppliedFolder.read(flags.apply, flags);
}

function consoleUrl(gatewayUrl: string): string {
  const namespace = process.env.REACH_NAMESPACE?.trim();
  return `${gatewayUrl}/${namespace ? `?${new URLSearchParams({ namespace })}` : ""}`;
}

async function run(flags: DevFlags, command: Command): Promise<void> {
  const folder = await readFolder(flags, command);
  const { host, port = defaultPort, allowUnauthenticatedRemote } = flags;
  const httpPort = httpPortOf(flags);
  const dataDir = flags.ephemeral ? undefined : resolve(flags.data);
  const stop = stopSignal();
  if (!flags.json) note(`Starting a mesh that keeps ${dataDir ? `its data in ${printable(dataDir)}` : "nothing"}.`);
  setFlagsFromString(`--wasm-tiering-budget=${wasmTieringBudget}`);
  const { startEmbedded } = await import("@agent-reach/mesh");
  const mesh = await startEmbedded({
    dataDir,
    listen: { host, port, allowUnauthenticatedRemote },
    httpPort,
    env: process.env,
  });
  try {
    const own = { url: mesh.address, tls: mesh.tls, token: adminTokensOf(process.env)[0] };
    await folder?.apply(own);
    const demo = flags.demo
      ? await (await import("../demo/demo.ts")).startDemo(own, mesh.gatewayUrl as string, !folder)
      : undefined;
    await printReady({ REACH_URL: mesh.address, REACH_GATEWAY_URL: mesh.gatewayUrl }, flags);
    if (demo && !flags.json) note(demo.tour);
    if (!flags.json) note(`\nThe console is at ${consoleUrl(mesh.gatewayUrl as string)}\nCtrl-C stops the mesh.`);
    if (flags.watch) await folder?.watch(own, stop);
    await whenAborted(stop);
    await demo?.stop();
  } finally {
    await mesh.stop();
  }
}

import { JsonText } from "@agent-reach/sdk/verbatim";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { readJson } from "../input/read-json.ts";
import { printJson } from "../output/json.ts";
import { print } from "../output/streams.ts";
import { withMesh } from "../with-mesh.ts";

interface PublishFlags extends ClientFlags {
  idempotencyKey?: string;
}

export function define(program: Command): void {
  defineClientCommand(program, "publish", "Publish a notice, which may start workflows, and print its id", [
    `reach publish code.merged '{"branch":"main"}'`,
  ])
    .argument("<topic>", "names with dots between")
    .argument("[json]", "its data: JSON, @file, or - for stdin", "null")
    .option("--idempotency-key <key>", "another notice on this topic with the same key is dropped")
    .action(run);
}

async function run(topic: string, json: string, flags: PublishFlags): Promise<void> {
  const data = new JsonText(await readJson("the data", json));
  await withMesh(flags, async (mesh) => {
    const receipt = await mesh.publish(topic, data, { idempotencyKey: flags.idempotencyKey });
    await (flags.json ? printJson(receipt) : print(receipt.id));
  });
}

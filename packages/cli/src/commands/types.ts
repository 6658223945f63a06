import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { messageOf, ReachError } from "@agent-reach/protocol";
import type { Command } from "commander";
import { newestOfEach } from "../declarations/declared.ts";
import { declareInPython } from "../declarations/python/module.ts";
import { declareCapabilities } from "../declarations/typescript/declaration.ts";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { printJson } from "../output/json.ts";
import { printable } from "../output/printable.ts";
import { note, printPart } from "../output/streams.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  defineClientCommand(program, "types", "Write the types of calls, from each capability's newest schemas", [
    "reach types --out src/capabilities.d.ts",
    "reach types --python --out capabilities.py",
  ])
    .option("--python", "write a Python module, not TypeScript; an --out that ends in .py implies it")
    .option("--out <file>", "write to this file, not to stdout")
    .action(run);
}

function run(flags: ClientFlags & { out?: string; python?: boolean }): Promise<void> {
  const python = flags.python || /\.pyi?$/i.test(flags.out ?? "");
  if (python && /\.[cm]?ts$/i.test(flags.out ?? "")) {
    throw new ReachError("INVALID_ARGUMENT", "--out names a TypeScript file; drop --python, or give it a .py file");
  }
  return withMesh(flags, async (mesh) => {
    const capabilities = newestOfEach(await mesh.capabilities());
    const source = python ? declareInPython(capabilities) : declareCapabilities(capabilities);
    if (flags.out !== undefined) await save(flags.out, source);
    if (flags.json) await printJson({ capabilities: capabilities.map(({ name }) => name), source });
    else if (flags.out === undefined) await printPart(source);
    else note(`Wrote ${printable(flags.out)}. Capabilities declared: ${capabilities.length}.`);
  });
}

async function save(path: string, source: string): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, source);
  } catch (error) {
    throw new ReachError("INVALID_ARGUMENT", `cannot write the types (${messageOf(error)}); give --out another file`);
  }
}

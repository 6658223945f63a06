import type { Command } from "commander";
import { defineAssemble } from "../context/assemble.ts";
import { defineChain } from "../context/chain.ts";
import { defineErase, defineGet, defineWrite, writeExample } from "../context/entries.ts";
import { defineSearch } from "../context/search.ts";
import { defineTransfer } from "../context/transfer.ts";
import { defineCommand } from "../define-command.ts";

const subcommands = [defineWrite, defineGet, defineChain, defineSearch, defineAssemble, defineErase, defineTransfer];

export function define(program: Command): void {
  const context = defineCommand(program, "context", "Write and read the entries that agents share", [writeExample]);
  for (const defineSubcommand of subcommands) defineSubcommand(context);
}

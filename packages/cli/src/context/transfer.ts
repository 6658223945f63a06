import type { Command } from "commander";

export function defineTransfer(_context: Command): void {}

import type { Command } from "commander";

export function defineAssemble(_context: Command): void {}

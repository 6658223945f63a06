import type { Command } from "commander";

export function defineSearch(_context: Command): void {}

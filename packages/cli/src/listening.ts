import type { Command } from "commander";
import type { CommonFlags } from "./define-command.ts";
import { wholeNumber } from "./input/flag-values.ts";
import { print } from "./output/streams.ts";

export interface ListenFlags extends CommonFlags {
  host: string;
  port?: number;
  allowUnauthenticatedRemote?: boolean;
}

export function addListenFlags(command: Command, defaultPorts: string): Command {
  return command
    .option("--port <number>", `the gRPC port; 0 picks a free one (default: ${defaultPorts})`, wholeNumber(0, 65_535))
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--allow-unauthenticated-remote", "listen beyond loopback, where anyone can read and run any task");
}

/** The line that scripts wait for. `variable` is the setting by which others find this process. */
export function printReady(variable: string, address: string, { json }: CommonFlags): Promise<void> {
  return print(json ? JSON.stringify({ ready: true, [variable]: address }) : `ready ${variable}=${address}`);
}

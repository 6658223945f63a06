import { defaultHttpPort, defaultPort, ReachError } from "@agent-reach/protocol";
import type { Command } from "commander";
import type { CommonFlags } from "./define-command.ts";
import { wholeNumber } from "./input/flag-values.ts";
import { print } from "./output/streams.ts";

export interface ListenFlags extends CommonFlags {
  host: string;
  port?: number;
  httpPort?: number;
  allowUnauthenticatedRemote?: boolean;
}

export function addListenFlags(
  command: Command,
  defaultPorts: string,
  defaultHttpPorts = String(defaultHttpPort),
): Command {
  return command
    .option("--port <number>", `its port; 0 picks a free one (default: ${defaultPorts})`, wholeNumber(0, 65_535))
    .option(
      "--http-port <number>",
      `for probes, metrics and a whole mesh's gateway (default: ${defaultHttpPorts}; a free one if --port is not the default)`,
      wholeNumber(0, 65_535),
    )
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--allow-unauthenticated-remote", "listen beyond loopback, where anyone can read and run any task");
}

/** A process on a port of its own stands beside another, which may have the usual HTTP port. */
export function httpPortOf(flags: ListenFlags, usual = { port: defaultPort, httpPort: defaultHttpPort }): number {
  const { port = usual.port, httpPort } = flags;
  if (httpPort === port && port !== 0) {
    throw new ReachError("INVALID_ARGUMENT", `gRPC and HTTP cannot share port ${port}; give another --http-port`);
  }
  return httpPort ?? (port === usual.port ? usual.httpPort : 0);
}

/** The line that scripts wait for, with the settings by which others find this process. */
export function printReady(settings: Record<string, string | undefined>, { json }: CommonFlags): Promise<void> {
  const pairs = Object.entries(settings).flatMap(([variable, address]) => (address ? `${variable}=${address}` : []));
  return print(json ? JSON.stringify({ ready: true, ...settings }) : `ready ${pairs.join(" ")}`);
}

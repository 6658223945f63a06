import {
  Channel,
  defaultNamespace,
  defaultPort,
  HandshakeFailure,
  quote,
  ReachError,
  readTlsSettings,
} from "@agent-reach/protocol";
import { Health, HealthCheckResponse_ServingStatus as ServingStatus } from "@agent-reach/protocol/health";
import type { Command } from "commander";
import { type ClientFlags, defineCommand } from "../define-command.ts";
import { parseTimeout } from "../input/flag-values.ts";
import { print } from "../output/streams.ts";

export function define(program: Command): void {
  defineCommand(program, "health", "Exit with 0 if a service is ready for work", ["reach health --url 127.0.0.1:8480"])
    .option("--url <host:port>", `any service; several with commas (default: REACH_URL, or 127.0.0.1:${defaultPort})`)
    .option("--timeout <duration>", "how long to wait for the answer (default: 5s)", parseTimeout)
    .action(run);
}

async function run({ url, timeout = 5000, json }: ClientFlags & { timeout?: number }): Promise<void> {
  const addresses = (url || process.env.REACH_URL?.trim() || `127.0.0.1:${defaultPort}`)
    .split(",")
    .map((part) => part.trim());
  const malformed = addresses.find((address) => !/^[^/\s]+:\d+$/.test(address));
  if (malformed !== undefined) {
    throw new ReachError("INVALID_ARGUMENT", `${quote(malformed)} is not an address; give host:port with no scheme`);
  }
  await Promise.all(addresses.map((address) => check(address, timeout)));
  await print(json ? JSON.stringify({ status: "SERVING" }) : "SERVING");
}

async function check(address: string, timeoutMs: number): Promise<void> {
  const channel = new Channel("the service", address, { tls: readTlsSettings(process.env).client() });
  const principal = { namespace: defaultNamespace, identity: "health" };
  const { status } = await channel
    .unary(Health.method.check, {}, { principal, timeoutMs })
    .catch((error: ReachError) => {
      if (error instanceof HandshakeFailure) throw error;
      throw new ReachError(error.reason, `${error.message}; start it, as with "reach dev", or check --url`);
    })
    .finally(() => channel.close());
  if (status !== ServingStatus.SERVING) {
    throw new ReachError(
      "UNAVAILABLE",
      `the service at ${address} answers ${ServingStatus[status]}; its log says which server it cannot reach`,
    );
  }
}

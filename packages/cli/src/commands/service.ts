import { defaultHttpPort, defaultPort } from "@agent-reach/protocol";
import { Argument, type Command } from "commander";
import { defineCommand } from "../define-command.ts";
import { addListenFlags, httpPortOf, type ListenFlags, printReady } from "../listening.ts";
import { tuneHeap } from "../service-heap.ts";
import { serviceSettingsHelp } from "../settings.ts";
import { stopSignal, whenAborted } from "../stop-signal.ts";

const services = {
  registry: { port: 8480, variable: "REACH_REGISTRY_URL" },
  "context-hub": { port: 8481, variable: "REACH_CONTEXT_HUB_URL" },
  router: { port: defaultPort, variable: "REACH_URL" },
  orchestrator: { port: 8482, variable: "REACH_ORCHESTRATOR_URL" },
  bridge: { port: 8483, variable: "REACH_BRIDGE_URL" },
  gateway: { port: defaultHttpPort, variable: "REACH_GATEWAY_URL" },
  all: { port: defaultPort, variable: "REACH_URL" },
};

/** How far a service's HTTP port is above its gRPC port. */
const httpOffset = 1000;

export function define(program: Command): void {
  const command = defineCommand(program, "service", "Run one service, or all, on Redis, NATS and Postgres", [
    "REACH_POSTGRES_URL=postgres://reach@127.0.0.1/reach reach service context-hub",
  ]);
  addListenFlags(
    command,
    `router and all ${defaultPort}, registry 8480, context-hub 8481, orchestrator 8482, bridge 8483, gateway ${defaultHttpPort}`,
    `all ${defaultHttpPort}, any other its port + ${httpOffset}`,
  )
    .addArgument(new Argument("<name>", "the service").choices(Object.keys(services)))
    .addHelpText("after", serviceSettingsHelp)
    .action(run);
}

async function run(name: keyof typeof services, flags: ListenFlags, command: Command): Promise<void> {
  if (name === "gateway" && flags.httpPort !== undefined) command.error("the gateway has one port; give it as --port");
  const { port: usualPort, variable } = services[name];
  const usual = { port: usualPort, httpPort: name === "all" ? defaultHttpPort : usualPort + httpOffset };
  const httpPort = name === "gateway" ? undefined : httpPortOf(flags, usual);
  const { host, port = usualPort, allowUnauthenticatedRemote } = flags;
  const stop = stopSignal();
  tuneHeap();
  const { startService } = await import("@agent-reach/mesh");
  const starting = startService(name, {
    listen: { host, port, allowUnauthenticatedRemote },
    httpPort,
    env: process.env,
  });
  // One that has not started has nothing to drain, and may be waiting for a server that never answers.
  const service = await Promise.race([starting, whenAborted(stop)]);
  if (!service) return;
  const { address, gatewayUrl, httpUrl } = service;
  const http = gatewayUrl ? { REACH_GATEWAY_URL: gatewayUrl } : { REACH_HTTP_URL: httpUrl };
  await printReady({ [variable]: address, ...http }, flags);
  await whenAborted(stop);
  await service.stop();
}

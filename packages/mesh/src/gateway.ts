// The gateway on a process's HTTP port, alone or beside a mesh.
import type { ServerResponse } from "node:http";
import type { Gateway } from "@agent-reach/gateway";
import { sendProblem } from "@agent-reach/gateway/http-server";
import { readGatewaySettings } from "@agent-reach/gateway/settings";
import { messageOf, ReachError, serviceKeyOf } from "@agent-reach/protocol";
import { isLoopback } from "@agent-reach/service-kit";
import type { Front, Host } from "./host.ts";

/** With `lazily`, none of its code is loaded until its first request, and the process's own router speaks for its readiness. */
export async function gateway(
  { life, limits, log: hostLog, access, tls }: Host,
  { http, monitor, host }: Front,
  url: string,
  env: NodeJS.ProcessEnv,
  { lazily = false } = {},
): Promise<void> {
  const log = hostLog.child({ service: "gateway" });
  const settings = readGatewaySettings(env, { authenticates: access.authenticates, local: isLoopback(host) }, log);
  const ownKey = access.keyOf("gateway");
  const keys = ownKey ? [ownKey, ...access.adminTokens.slice(1).map((token) => serviceKeyOf(token, "gateway"))] : [];
  const stopping = new AbortController();
  let started: Promise<Gateway> | undefined;
  const start = (): Promise<Gateway> => {
    started ??= import("@agent-reach/gateway").then(({ startGateway }) =>
      startGateway({
        routers: { url, tls: tls.client?.options ?? false },
        keys,
        settings,
        stopping: stopping.signal,
        limits,
        log,
      }),
    );
    return started;
  };
  const loaded = async (): Promise<Gateway | undefined> => started?.catch(() => undefined);
  life.atEnd(async () => (await loaded())?.close());
  monitor.reads(async () => (await loaded())?.metrics() ?? []);
  if (!lazily) monitor.checks((await start()).whyNotReady);

  const open = new Set<ServerResponse>();
  let closed = false;
  http.serve((request, response) => {
    if (monitor.phase === "stopping") response.setHeader("connection", "close");
    if (closed) return turnAway(response);
    open.add(response.once("close", () => open.delete(response)));
    start().then(
      ({ listener }) => listener(request, response),
      (error) => {
        log.error(`the gateway could not start: ${messageOf(error)}`);
        response.writeHead(500).end();
      },
    );
  });
  const answered = (): Promise<unknown> =>
    Promise.all([...open].map((response) => new Promise((resolve) => response.once("close", resolve))));
  life.atEnd(() => {
    closed = true;
    for (const response of open) response.destroy();
  });
  life.stopping({
    async stop() {
      stopping.abort();
      // Its port stays open for the probes, so what a balancer still sends meanwhile is served too.
      await answered();
      closed = true;
      await answered();
    },
  });
}

function turnAway(response: ServerResponse): void {
  const { method, headers } = response.req;
  // An EventSource tries again after a broken connection, and never after a status.
  if (method === "GET" && headers.accept === "text/event-stream") response.destroy();
  else sendProblem(response, new ReachError("UNAVAILABLE", "this gateway is stopping; send the request again"));
}

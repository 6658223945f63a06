// `/healthz`, `/readyz` and `/metrics`, on Node's own server: a probe must not load the gateway.
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { sendProblem } from "@agent-reach/gateway/http-server";
import { messageOf, ReachError } from "@agent-reach/protocol";
import { type Log, sharedRun } from "@agent-reach/service-kit";
import type { Monitor } from "./monitor.ts";
import type { ScraperCheck } from "./scrapers.ts";

type Answer = (request: IncomingMessage, response: ServerResponse) => Promise<void> | void;

/** The function gives whether the request was one of these. */
export function monitoringRoutes(
  monitor: Monitor,
  refusalOf: ScraperCheck,
  log: Log,
): (request: IncomingMessage, response: ServerResponse) => boolean {
  // However many scrapers there are, one text is in the making.
  const scrape = sharedRun(async () => (await import("./exposition.ts")).expose(await monitor.metrics()));
  const answers = new Map<string, Answer>([
    ["/healthz", (_, response) => sendJson(response, { alive: true })],
    [
      "/readyz",
      async (_, response) => {
        const cause = await monitor.whyNotReady();
        if (cause) sendProblem(response, new ReachError("UNAVAILABLE", `this service is not ready: ${cause}`));
        else sendJson(response, { ready: true });
      },
    ],
    [
      "/metrics",
      async ({ headers }, response) => {
        const refusal = refusalOf(headers);
        if (refusal) return sendProblem(response, refusal);
        await (await scrape()).send(
          response,
          /\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))/.test(headers["accept-encoding"] ?? ""),
        );
      },
    ],
  ]);

  async function respond(answer: Answer, request: IncomingMessage, response: ServerResponse): Promise<void> {
    response.setHeader("cache-control", "no-store").setHeader("x-content-type-options", "nosniff");
    if (request.method !== "GET" && request.method !== "HEAD") {
      response.setHeader("allow", "GET, HEAD");
      return sendProblem(response, new ReachError("INVALID_ARGUMENT", "this route takes GET"), 405);
    }
    try {
      await answer(request, response);
    } catch (error) {
      log.error(`a probe or a scrape failed: ${messageOf(error)}`);
      sendProblem(response, new ReachError("INTERNAL", "this service could not answer; its log says why"));
    }
  }

  return (request, response) => {
    const answer = answers.get(request.url?.split("?", 1)[0] ?? "");
    if (answer) void respond(answer, request, response);
    return answer !== undefined;
  };
}

/** For the port of a process that has no gateway. */
export const noOtherRoute: RequestListener = (_, response) =>
  sendProblem(response, new ReachError("NOT_FOUND", "this port has only /healthz, /readyz and /metrics"));

function sendJson(response: ServerResponse, body: object): void {
  response.setHeader("content-type", "application/json").end(JSON.stringify(body));
}

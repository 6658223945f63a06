// What the tests of confirmation share.

import type { ServerResponse } from "node:http";
import type { TaskHandle } from "agent-reach";
import { until } from "./scene.ts";

export const states = { succeeded: "body.state == 'done'", failed: "body.state == 'failed'" };

export function accept(response: ServerResponse, body: unknown = {}, headers = {}) {
  response.writeHead(202, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

export async function post(url: string, body: unknown, init: RequestInit = {}) {
  const isRaw = typeof body === "string" || body instanceof Uint8Array;
  const response = await fetch(url, { method: "POST", body: isRaw ? body : JSON.stringify(body), ...init });
  return { status: response.status, type: response.headers.get("content-type"), body: await response.json() };
}

export const untilWaiting = (handle: TaskHandle) =>
  until(async () => {
    const { state, waitingFor } = await handle.get();
    return state === "suspended" || waitingFor?.reason === "children";
  });

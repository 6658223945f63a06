import type { ServerResponse } from "node:http";
import type { ReachError } from "@agent-reach/protocol";
import type { TaskEvent } from "@agent-reach/sdk";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { whenClosed } from "../../closing.ts";
import { disclosed, problemData } from "../../problem.ts";
import { toJson } from "../json.ts";
import type { ApiRequest } from "../operation.ts";
import { ref } from "../shapes.ts";
import { mediaTypes } from "../tasks/options.ts";
import { expired } from "./ticket.ts";

export interface Feed {
  events: AsyncGenerator<TaskEvent, void>;
  /** One that has been taken from `events` already. */
  first: IteratorResult<TaskEvent, void> | undefined;
  /** Ends `events`, and leaves the task running. */
  leave(): void;
  /** Of the ticket that opened it. */
  expiresAt?: number | undefined;
}

export const eventsContent = {
  [mediaTypes.events]: {
    description:
      "Server-sent events. Each is named for its `type`; one named `problem` holds a `Problem`, and ends the stream.",
    type: "object",
    properties: {
      id: { type: "string" },
      event: { type: "string" },
      data: {
        type: "string",
        contentMediaType: mediaTypes.json,
        contentSchema: { anyOf: [ref("Event"), ref("Problem")] },
      },
    },
  },
};

const reconnectMs = 1_000;

/** Writes server-sent events. It asks for each only when the client has room, so the mesh's log holds what is behind. */
export async function streamEvents(
  { context, parts }: ApiRequest,
  { events, first, leave, expiresAt }: Feed,
): Promise<Response> {
  const { incoming, outgoing } = context.env;
  const { stopping, limits, log } = parts;
  const write = (text: string): boolean => outgoing.writableEnded || outgoing.destroyed || outgoing.write(text);
  const end = (why?: ReachError): void => {
    leave();
    if (why) write(`event: problem\ndata: ${JSON.stringify(problemData(why))}\n\n`);
    outgoing.end();
  };
  // One who is behind would hold up the stop, and resumes from what they did get.
  const stop = (): void => {
    const behind = outgoing.writableNeedDrain;
    end();
    if (behind) outgoing.destroy();
  };

  // The second keeps nginx from holding events back.
  outgoing
    .writeHead(200, { "content-type": mediaTypes.events, "x-accel-buffering": "no" })
    .write(`retry: ${reconnectMs}\n\n`);
  // Heartbeats keep a healthy stream from this. A client that has stopped reading is dropped, with all that waits for it.
  outgoing.setTimeout(4 * limits.leaseMs, () => outgoing.destroy());
  const heartbeats = setInterval(() => outgoing.writableLength > 0 || write(":\n\n"), limits.heartbeatMs);
  const expiry = expiresAt === undefined ? undefined : setTimeout(() => end(expired()), expiresAt - Date.now());
  stopping.addEventListener("abort", stop);
  whenClosed(context, () => {
    clearInterval(heartbeats);
    clearTimeout(expiry);
    stopping.removeEventListener("abort", stop);
  });
  if (stopping.aborted || incoming.method === "HEAD") end();

  try {
    for (let next = first ?? (await events.next()); !next.done; next = await events.next()) {
      const event = next.value;
      // JSON has line ends only between its tokens, so they can go.
      const data = (await toJson(event)).replace(/[\r\n]/g, "");
      const roomLeft = write(`id: ${event.seq}\nevent: ${event.type}\ndata: ${data}\n\n`);
      if (event.type === "state" && event.data.error) break;
      if (!roomLeft) await room(outgoing);
    }
    end();
  } catch (error) {
    if (!outgoing.writableEnded && !outgoing.destroyed) end(disclosed(error, log));
  } finally {
    await events.return();
  }
  return RESPONSE_ALREADY_SENT;
}

function room(outgoing: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const go = (): void => {
      outgoing.off("drain", go).off("close", go);
      resolve();
    };
    outgoing.on("drain", go).on("close", go);
  });
}

// Replies that come as a series of events: each is progress as it arrives, and the list of them is the body.
import { hasReason } from "@agent-reach/protocol";
import { JsonText } from "@agent-reach/sdk/verbatim";
import { createParser } from "eventsource-parser";
import type { CallingTask } from "./contract.ts";
import type { Answer } from "./exchange.ts";
import { HttpFailure } from "./failure.ts";
import { isJson, mediaTypeOf } from "./media.ts";
import { notJson } from "./reply-body.ts";
import type { Scrubber } from "./scrubber.ts";

/** Each costs the router a write, however short it is. */
const maxEvents = 100_000;

const serverSent = "text/event-stream";
const jsonLines = /^application\/(x-)?(ndjson|jsonl|json-?lines|stream\+json)$/;

export const isStream = (answer: Answer): boolean =>
  mediaTypeOf(answer) === serverSent || jsonLines.test(mediaTypeOf(answer));

type Feed = (text: string) => void;

export async function streamedBody(
  answer: Answer,
  maxBytes: number,
  scrubber: Scrubber,
  task: CallingTask,
): Promise<JsonText> {
  const events: string[] = [];
  const scrubbed = scrubber.series();
  const add = (json: string): void => {
    const event = scrubbed(json);
    if (events.push(event) > maxEvents) {
      const message = `the reply of ${answer.origin} has over ${maxEvents} events; ask for less`;
      throw new HttpFailure("TOO_LARGE", message, {
        outcome: "done",
        passing: false,
        details: { status: answer.status },
      });
    }
    try {
      task.progress(new JsonText(event));
    } catch (error) {
      // One that is too large for progress is still in the output.
      if (!hasReason(error, "TOO_LARGE")) throw error;
    }
  };
  const addLine = (line: string): void => {
    if (!isJson(line)) throw notJson(`line ${events.length + 1} of the reply`, line, answer, scrubber);
    add(line);
  };
  const feed = mediaTypeOf(answer) === serverSent ? eventReader(add) : lineReader(addLine);
  const decoder = new TextDecoder();
  for await (const chunk of answer.chunks(maxBytes)) feed(decoder.decode(chunk, { stream: true }));
  // The reply is whole, so its last event counts even with no line end after it.
  feed(`${decoder.decode()}\n\n`);
  return new JsonText(`[${events.join(",")}]`);
}

function eventReader(add: (json: string) => void): Feed {
  return createParser({
    onEvent({ event = "message", data }) {
      // How the APIs of models end a stream.
      if (data === "[DONE]") return;
      const json = isJson(data) ? data.trim() : JSON.stringify(data);
      add(event === "message" ? json : `{"event":${JSON.stringify(event)},"data":${json}}`);
    },
  }).feed;
}

function lineReader(add: (line: string) => void): Feed {
  let open = "";
  return (text) => {
    const lines = text.split("\n");
    lines[0] = open + lines[0];
    open = lines.pop() as string;
    for (const line of lines) if (line.trim() !== "") add(line.trim());
  };
}

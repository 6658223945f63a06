import { EventSourceParserStream } from "eventsource-parser/stream";
import { useEffect, useState } from "react";
import { path } from "./address.ts";
import { send } from "./http.ts";
import { parseExactly } from "./json.ts";
import { isLasting } from "./reading.ts";
import type { TaskEvent } from "./wire.ts";

/** What the latest attempt has said. Only the end of it is kept. */
export interface Said {
  attempt: number;
  deltas: string;
  progress: { seq: number; data: unknown }[];
  /** Some of it is no longer kept, by the mesh or here. */
  partial: boolean;
}

const nothing: Said = { attempt: 0, deltas: "", progress: [], partial: false };
const maxDeltaLength = 20_000;
const maxProgress = 20;
const retryMs = 2000;

function withEvent(before: Said, event: TaskEvent): Said {
  const said = event.attempt > before.attempt ? { ...nothing, attempt: event.attempt } : before;
  if (event.type === "gap") return { ...said, partial: true };
  if (event.type === "progress") return { ...said, progress: [...said.progress, event].slice(-maxProgress) };
  if (event.type !== "delta") return said;
  const deltas = said.deltas + (typeof event.data === "string" ? event.data : `${JSON.stringify(event.data)}\n`);
  return { ...said, deltas: deltas.slice(-maxDeltaLength), partial: said.partial || deltas.length > maxDeltaLength };
}

/** Follows a task to its end, through breaks. A hidden tab lets its stream go, since a browser has only six. */
export function useSaid(taskId: string): Said {
  const [said, setSaid] = useState(nothing);
  useEffect(() => {
    let after = 0;
    let ended = false;
    let stream: AbortController | undefined;

    async function follow(signal: AbortSignal): Promise<void> {
      const { body, status } = await send(path`/tasks/${taskId}/events`, { query: { after }, signal });
      ended = status === 204;
      const messages = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
      const reader = messages?.getReader();
      for (let next = await reader?.read(); next?.value && !signal.aborted; next = await reader?.read()) {
        if (next.value.event === "problem") return;
        const event = parseExactly(next.value.data) as TaskEvent;
        after = event.seq;
        setSaid((before) => withEvent(before, event));
      }
    }

    function look(): void {
      if (document.hidden) stream?.abort();
      if (document.hidden || stream || ended) return;
      stream = new AbortController();
      // The page says so when the mesh is away, and the next look goes on from the last event.
      void follow(stream.signal)
        .catch((error) => (ended = isLasting(error)))
        .then(() => (stream = undefined));
    }

    setSaid(nothing);
    look();
    const timer = setInterval(look, retryMs);
    return () => {
      clearInterval(timer);
      stream?.abort();
    };
  }, [taskId]);
  return said;
}

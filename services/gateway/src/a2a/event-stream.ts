/** Shorter than the 5 s after which Python's httpx gives up on a silent response. */
export const keepAliveMs = 3000;

/** Takes the next event only when the client has room for it. `over` must end the events too. */
export function eventStream(events: AsyncGenerator<string, void>, over: AbortSignal): Response {
  let timer: NodeJS.Timeout | undefined;
  const quieten = (): void => clearInterval(timer);
  const body = new ReadableStream<Uint8Array>({
    start(controller) {
      if (over.aborted) return;
      timer = setInterval(() => controller.desiredSize && controller.enqueue(Buffer.from(":\n\n")), keepAliveMs);
      over.addEventListener("abort", quieten);
    },
    async pull(controller) {
      const { done, value } = await events.next();
      if (!done) return controller.enqueue(Buffer.from(value));
      quieten();
      controller.close();
    },
    cancel() {
      quieten();
      void events.return();
    },
  });
  return new Response(body, { headers: { "content-type": "text/event-stream", "x-accel-buffering": "no" } });
}

import { setTimeout as sleep } from "node:timers/promises";
import { EventSourceParserStream } from "eventsource-parser/stream";

const probeGapMs = 200;

const failure = (reason, message, taskId) => Object.assign(new Error(message), { reason, taskId });

/**
 * As much of a mesh as `Jobs` needs, over HTTP and through a balancer that goes by `/readyz`. It repeats no request that
 * fails. It asks again only where the protocol says to: after a 202, and when a stream ends before its last event.
 */
export class HttpCaller {
  #ready = new Set();
  #requests = 0;

  static async behindBalancer(gateways) {
    const caller = new HttpCaller();
    await Promise.all(gateways.map((url) => caller.#probe(url)));
    return caller;
  }

  async call(capability, input, options) {
    return (await this.#post(`/v1/call/${capability}`, input, options)).json();
  }

  async submit(capability, input, options) {
    const { id } = await (await this.#post(`/v1/submit/${capability}`, input, options)).json();
    return { id, result: () => this.#result(id), watch: () => this.#watch(id) };
  }

  async #result(id) {
    for (;;) {
      const response = await this.#fetch(`/v1/tasks/${id}/result`, { headers: { prefer: "wait=30" } });
      const body = await response.json();
      if (response.status !== 202) return body;
    }
  }

  async *#watch(id) {
    for (const headers = { accept: "text/event-stream" }; ; ) {
      const { status, body } = await this.#fetch(`/v1/tasks/${id}/events`, { headers });
      if (status === 204) return;
      for await (const message of body
        .pipeThrough(new TextDecoderStream())
        .pipeThrough(new EventSourceParserStream())) {
        const data = JSON.parse(message.data);
        if (message.event === "problem") throw failure(data.reason, data.detail);
        headers["last-event-id"] = message.id;
        yield data;
      }
    }
  }

  #post(path, input, options) {
    return this.#fetch(path, {
      method: "POST",
      body: JSON.stringify(input),
      headers: { "reach-options": JSON.stringify(options) },
    });
  }

  async #fetch(path, init) {
    const gateway = [...this.#ready][this.#requests++ % this.#ready.size];
    if (!gateway) throw failure("UNAVAILABLE", "no gateway is ready");
    const response = await fetch(gateway + path, init).catch((error) => {
      throw failure("UNAVAILABLE", `${gateway} did not answer: ${error.cause?.message}`);
    });
    if (response.ok) return response;
    const { reason, detail, taskId } = await response.json();
    throw failure(reason, detail, taskId);
  }

  /** Resolves after the first probe, and goes on for ever. */
  async #probe(url) {
    const response = await fetch(`${url}/readyz`, { method: "HEAD" }).catch(() => undefined);
    this.#ready[response?.ok ? "add" : "delete"](url);
    sleep(probeGapMs).then(() => this.#probe(url));
  }
}

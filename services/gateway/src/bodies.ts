import { checkJson, type Limits, ReachError } from "@agent-reach/protocol";
import { JsonText } from "@agent-reach/sdk/verbatim";
import { readText } from "./body.ts";
import { whenClosed } from "./closing.ts";
import type { RequestContext } from "./parts.ts";

/** The bodies of the greatest size that one gateway holds at a time. */
const largestAtOnce = 4;

/** Reads requests' JSON, and bounds what the large ones hold together. One that could travel inline is never refused. */
export class Bodies {
  readonly #limits: Limits;
  readonly #charges = new Map<RequestContext, number>();
  #heldBytes = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** Byte for byte, whatever the Content-Type: `curl -d` calls any body a form, and `fetch` calls it text. Undefined if it is empty. */
  async read(context: RequestContext, maxBytes: number = this.#limits.maxPayloadBytes): Promise<JsonText | undefined> {
    whenClosed(context, () => this.release(context));
    const text = await readText(context.env.incoming, maxBytes, (bytes) => this.#charge(context, bytes));
    if (!/\S/.test(text)) return undefined;
    checkJson("the body", text, maxBytes, "INVALID_ARGUMENT");
    return new JsonText(text);
  }

  /** For a request that lasts, once the mesh has its body. */
  release(context: RequestContext): void {
    this.#heldBytes -= this.#charges.get(context) ?? 0;
    this.#charges.delete(context);
  }

  #charge(context: RequestContext, bytes: number): void {
    const { maxInlinePayloadBytes, maxPayloadBytes } = this.#limits;
    if (bytes <= maxInlinePayloadBytes || context.env.outgoing.destroyed) return;
    this.release(context);
    if (this.#heldBytes + bytes > largestAtOnce * maxPayloadBytes) {
      const message = `the gateway is taking in ${this.#heldBytes} bytes of other large bodies; send this one again`;
      throw new ReachError("QUEUE_FULL", message);
    }
    this.#charges.set(context, bytes);
    this.#heldBytes += bytes;
  }
}

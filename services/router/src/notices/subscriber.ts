import { frameBytes, type Limits, ReachError, splitBatch, toPayload } from "@agent-reach/protocol";
import type { SubscribeRequest, SubscribeResponseSchema } from "@agent-reach/protocol/notice";
import type { WelcomeSchema } from "@agent-reach/protocol/stream";
import type { Duplex } from "@agent-reach/service-kit";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { bytesOf, type NoticeData } from "./notice-log.ts";

export type WelcomeInit = MessageInitShape<typeof WelcomeSchema>;
type Frame = MessageInitShape<typeof SubscribeResponseSchema>;

export interface Delivery {
  notice: NoticeData;
  receipt: string;
}

/** The router's end of one Subscribe stream: its heartbeats, its lease and its back-pressure. */
export class Subscriber {
  /** Aborts when the stream is over, whoever ended it. */
  readonly signal: AbortSignal;
  /** Goes with the welcome and with each heartbeat. */
  cursor = "";
  /** Gets every frame of the client. */
  onFrame: (frame: SubscribeRequest) => void = () => {};
  /** Called when the stream stops being congested, and when it ends. */
  onChange: () => void = () => {};
  readonly #stream: Duplex<SubscribeRequest, Frame>;
  #welcomed = false;
  #congested = false;

  constructor(stream: Duplex<SubscribeRequest, Frame>, signal: AbortSignal, { heartbeatMs, leaseMs }: Limits) {
    this.#stream = stream;
    this.signal = signal;
    // Counted in heartbeats, so that a stall of this process is not held against the client.
    let unanswered = 0;
    const beating = setInterval(() => {
      if (unanswered++ * heartbeatMs >= leaseMs) {
        this.end(new ReachError("UNAVAILABLE", `the subscriber answered no heartbeat for ${leaseMs} ms`));
      } else if (this.#welcomed && !this.#congested) {
        this.#send({ heartbeat: true, cursor: this.cursor });
      }
    }, heartbeatMs);
    signal.addEventListener("abort", () => {
      clearInterval(beating);
      this.onChange();
    });
    stream.onDrain(() => {
      this.#congested = false;
      this.onChange();
    });
    stream.listen((frame) => {
      unanswered = 0;
      this.onFrame(frame);
    });
  }

  /** Whether the client is behind in reading, and should be sent nothing. */
  get congested(): boolean {
    return this.#congested;
  }

  get welcomed(): boolean {
    return this.#welcomed;
  }

  welcome(welcome: WelcomeInit): void {
    this.#welcomed = true;
    this.#send({ welcome, cursor: this.cursor });
  }

  reportGap(): void {
    this.#send({ gap: true });
  }

  deliver(deliveries: Delivery[]): void {
    for (const batch of splitBatch(deliveries, ({ notice }) => bytesOf(notice), frameBytes)) {
      this.#send({
        deliveries: batch.map(
          ({ notice: { id, topic, json, publisher, atMs, taskId, traceId, traceContext }, receipt }) => ({
            notice: {
              id,
              topic,
              data: toPayload(json),
              publisher,
              publishedAtMs: BigInt(atMs),
              taskId,
              traceId,
              traceContext,
            },
            receipt,
          }),
        ),
      });
    }
  }

  end(error: unknown): void {
    this.#stream.end(error as ReachError);
  }

  #send(frame: Frame): void {
    if (!this.#stream.send(frame)) this.#congested = true;
  }
}

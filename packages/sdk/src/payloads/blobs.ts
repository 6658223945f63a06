import { createHash, randomBytes } from "node:crypto";
import {
  type BlobRef,
  chunkBytes,
  hasReason,
  pause,
  type RequestInit,
  type ResponseOf,
  saltBytes,
} from "@agent-reach/protocol";
import { BlobService } from "@agent-reach/protocol/blob";
import type { DescMethod } from "@bufbuild/protobuf";
import type { Connection, RequestOptions } from "../connection/connection.ts";
import { currentTask } from "../connection/current-task.ts";
import { sideBySide } from "../connection/side-by-side.ts";

export type TransferOptions = Pick<RequestOptions, "signal" | "patienceMs">;

/** Of one connection, however many blobs it moves: it bounds what the router and the hub hold on its behalf. */
const maxCalls = 3;

const idOf = (bytes: Uint8Array): string => createHash("sha256").update(bytes).digest("hex");

/** Moves blobs to and from the hub, a few chunks at a time. After a break, a transfer goes on from the chunk it was at. */
export class Blobs {
  readonly #connection: Connection;
  readonly #waiting = new Set<() => void>();
  #calls = 0;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** One that is `secret` is salted, so that nobody can find it by guessing what it holds. */
  async upload(content: Uint8Array, secret: boolean, options: TransferOptions): Promise<BlobRef> {
    const bytes = secret ? Buffer.concat([randomBytes(saltBytes), content]) : content;
    const blob = { id: idOf(bytes), size: content.length, unsaltedId: secret ? idOf(content) : undefined };
    const { uploadId } = await this.#call(BlobService.method.startUpload, { blob }, options);
    if (uploadId === "") return blob;
    await eachChunk(bytes, (number, data) =>
      this.#call(BlobService.method.writeChunk, { uploadId, number, data }, options),
    );
    await this.#call(BlobService.method.finishUpload, { uploadId, blobId: blob.id }, options);
    return blob;
  }

  /** The bytes have their `ArrayBuffer` to themselves. */
  async download(
    { id: blobId, size, unsaltedId }: BlobRef,
    options: TransferOptions,
  ): Promise<Uint8Array<ArrayBuffer>> {
    const bytes = new Uint8Array(size + (unsaltedId ? saltBytes : 0));
    await eachChunk(bytes, async (number, place) => {
      place.set((await this.#call(BlobService.method.readChunk, { blobId, number }, options)).data);
    });
    return unsaltedId ? bytes.slice(saltBytes) : bytes;
  }

  /** A handler is not parked while it waits for its turn or for the hub either. */
  #call<M extends DescMethod>(method: M, request: RequestInit<M>, options: TransferOptions): Promise<ResponseOf<M>> {
    const endErrand = currentTask(this.#connection.namespace)?.beginErrand();
    return this.#callInTurn(method, request, options).finally(endErrand);
  }

  /** It waits out an outage without its turn, so that a patient transfer does not hold up the failure of another. */
  async #callInTurn<M extends DescMethod>(
    method: M,
    request: RequestInit<M>,
    { signal, patienceMs }: TransferOptions,
  ): Promise<ResponseOf<M>> {
    let failingSince: number | undefined;
    for (let failures = 1; ; failures++) {
      if (this.#calls < maxCalls) this.#calls++;
      else await new Promise<void>((resolve) => this.#waiting.add(resolve));
      try {
        return await this.#connection.unary(method, request, { signal, patienceMs: 0 });
      } catch (error) {
        failingSince ??= performance.now();
        const patient = performance.now() - failingSince < (patienceMs ?? this.#connection.contextPatienceMs());
        if (!hasReason(error, "UNAVAILABLE") || !patient) throw error;
      } finally {
        this.#passTurn();
      }
      await pause(this.#connection.retryDelayMs(failures), signal ?? this.#connection.closed);
    }
  }

  #passTurn(): void {
    const [next] = this.#waiting;
    if (next) this.#waiting.delete(next);
    else this.#calls--;
    next?.();
  }
}

function eachChunk(bytes: Uint8Array, move: (number: number, chunk: Uint8Array) => Promise<unknown>): Promise<void> {
  const numbers = Array(Math.ceil(bytes.length / chunkBytes)).keys();
  return sideBySide(numbers, maxCalls, (number) =>
    move(number, bytes.subarray(number * chunkBytes, (number + 1) * chunkBytes)),
  );
}

import type { DescMethod, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { Client, type ClientDuplexStream, credentials, type StatusObject } from "@grpc/grpc-js";
import { ReachError } from "./errors.ts";
import { methodDefinition } from "./grpc-method.ts";
import { fromStatus, HandshakeFailure, NoAnswer } from "./grpc-status.ts";
import { type Principal, toMetadata } from "./principal.ts";
import type { ClientTls } from "./tls/client.ts";
import { tlsFaultOf } from "./tls/diagnosis.ts";

export type RequestOf<M extends DescMethod> = MessageShape<M["input"]>;
export type ResponseOf<M extends DescMethod> = MessageShape<M["output"]>;
/** A message to send: fields may be left out. */
export type RequestInit<M extends DescMethod> = MessageInitShape<M["input"]>;
export type ResponseInit<M extends DescMethod> = MessageInitShape<M["output"]>;

export interface CallOptions {
  principal: Principal;
  /** Aborting it fails the call with `CANCELED`. */
  signal?: AbortSignal | undefined;
  /** Passing it fails the call with `UNAVAILABLE`. */
  timeoutMs?: number | undefined;
}

/** Another service, over the network or in this process. Every failure is a `ReachError`. */
export interface Peer {
  unary<M extends DescMethod>(method: M, request: RequestInit<M>, options: CallOptions): Promise<ResponseOf<M>>;
  stream<M extends DescMethod>(method: M, request: RequestInit<M>, options: CallOptions): AsyncIterable<ResponseOf<M>>;
}

/** How a client proves who it is. */
export interface Credentials {
  /** Asked at each call, so that a token can be replaced. */
  token?: (() => string) | undefined;
  tls?: ClientTls | undefined;
}

/** How long a connection outlasts its channel's first call, unless a second is made. */
const loneCallMs = 500;

/** A connection of its own to one address. */
export class Channel implements Peer {
  readonly #address: string;
  readonly #name: string;
  readonly #token: Credentials["token"];
  readonly #tls: Credentials["tls"];
  #client: Client;
  #tlsEdition: object | undefined;
  #closed = false;
  #calls = 0;
  #hangUp: NodeJS.Timeout | undefined;

  /** `role` names the other side in errors, such as "the registry". */
  constructor(role: string, address: string, { token, tls }: Credentials = {}) {
    this.#address = address;
    this.#token = token;
    this.#tls = tls;
    this.#name = `${role} at ${address}`;
    this.#client = this.#dial();
  }

  #dial(): Client {
    this.#tlsEdition = this.#tls?.edition;
    const secure = this.#tls?.forAddress(this.#address);
    return new Client(this.#address, secure?.credentials ?? credentials.createInsecure(), {
      ...secure?.options,
      "grpc.use_local_subchannel_pool": 1,
      // Where a name has several addresses, clients spread over them, whatever order the resolver sorts them in.
      "grpc.service_config": '{"loadBalancingConfig":[{"pick_first":{"shuffleAddressList":true}}]}',
      "grpc.initial_reconnect_backoff_ms": 100,
      "grpc.max_reconnect_backoff_ms": 2_000,
      "grpc.keepalive_time_ms": 30_000,
      "grpc.keepalive_timeout_ms": 20_000,
      // Retries belong to the code that knows whether a repeat is safe; these two also cost time on every message.
      "grpc.enable_retries": 0,
      "grpc.enable_channelz": 0,
      // A mesh publishes no settings in DNS, so no name's TXT record is asked for or obeyed.
      "grpc.service_config_disable_resolution": 1,
      "grpc-node.flow_control_window": 8 * 1024 * 1024,
    });
  }

  #redial(): void {
    this.#client.close();
    this.#client = this.#dial();
  }

  #clientForCall(): Client {
    this.#calls++;
    clearTimeout(this.#hangUp);
    return this.#client;
  }

  /**
   * An agent asks one thing as it starts, and may never ask another. Its router would keep a second connection for each
   * instance, which is most of what one costs it. A new client connects at its first call, and then stays.
   */
  #hangUpIfLone(): void {
    if (this.#calls === 1 && !this.#closed) this.#hangUp = setTimeout(() => this.#redial(), loneCallMs).unref();
  }

  unary<M extends DescMethod>(method: M, request: RequestInit<M>, options: CallOptions): Promise<ResponseOf<M>> {
    const { path, requestSerialize, responseDeserialize } = methodDefinition(method);
    return new Promise((resolve, reject) => {
      const call = this.#clientForCall().makeUnaryRequest(
        path,
        requestSerialize,
        responseDeserialize,
        request as RequestOf<M>,
        toMetadata(options.principal, this.#token?.()),
        deadlineOf(options),
        (error, response) => {
          unlink();
          this.#hangUpIfLone();
          if (error) reject(this.errorOf(error, options.signal));
          else resolve(response as ResponseOf<M>);
        },
      );
      const unlink = cancelOnAbort(call, options.signal);
    });
  }

  async *stream<M extends DescMethod>(
    method: M,
    request: RequestInit<M>,
    options: CallOptions,
  ): AsyncIterable<ResponseOf<M>> {
    const { path, requestSerialize, responseDeserialize } = methodDefinition(method);
    const call = this.#clientForCall().makeServerStreamRequest(
      path,
      requestSerialize,
      responseDeserialize,
      request as RequestOf<M>,
      toMetadata(options.principal, this.#token?.()),
      deadlineOf(options),
    );
    // Cancelling reports an error, by which time the loop below no longer listens.
    call.on("error", () => {});
    const unlink = cancelOnAbort(call, options.signal);
    try {
      yield* call;
    } catch (error) {
      throw this.errorOf(error as StatusObject, options.signal);
    } finally {
      unlink();
      call.cancel();
    }
  }

  /** The caller must listen for `error`, and can pass it to `errorOf`. */
  duplex<M extends DescMethod>(method: M, principal: Principal): ClientDuplexStream<RequestInit<M>, ResponseOf<M>> {
    const { path, requestSerialize, responseDeserialize } = methodDefinition(method);
    const serialize = requestSerialize as (request: RequestInit<M>) => Buffer;
    return this.#clientForCall().makeBidiStreamRequest(
      path,
      serialize,
      responseDeserialize,
      toMetadata(principal, this.#token?.()),
    );
  }

  errorOf(status: StatusObject, signal?: AbortSignal): ReachError {
    if (signal?.aborted) return new ReachError("CANCELED", "the call was aborted", { cause: signal.reason });
    const error = fromStatus(status, this.#name);
    if (!(error instanceof NoAnswer)) return error;
    // grpc-js would go on dialling with the certificates that it was first given.
    if (!this.#closed && this.#tls?.edition !== this.#tlsEdition) this.#redial();
    const known = tlsFaultOf(status.details, this.#tls?.options);
    return known ? new HandshakeFailure(`${this.#name} ${known.fault}`, known.nextStep) : error;
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#hangUp);
    this.#client.close();
  }
}

function deadlineOf({ timeoutMs }: CallOptions): { deadline: number } {
  return { deadline: Date.now() + (timeoutMs ?? Number.POSITIVE_INFINITY) };
}

function cancelOnAbort(call: { cancel(): void }, signal: AbortSignal | undefined): () => void {
  const cancel = (): void => call.cancel();
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel);
  return () => signal?.removeEventListener("abort", cancel);
}

// One request on the wire, and the bytes of its reply. Only this file knows whether a request has left.
import { pipeline, type Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import type { Dispatcher } from "undici";
import { type Deadline, unlessAborted } from "./deadline.ts";
import { HttpFailure } from "./failure.ts";
import type { HttpRequest } from "./request.ts";

export interface Answer {
  origin: string;
  status: number;
  /** By lower-case name. */
  headers: Readonly<Record<string, string>>;
  /** Decompressed. It throws an `HttpFailure`, also once it has passed `maxBytes`. */
  chunks(maxBytes: number): AsyncIterable<Buffer>;
  /** Reads a short body to its end, which keeps the connection, and drops a long one. */
  discard(): Promise<void>;
}

export async function exchange(
  connections: Dispatcher,
  origin: string,
  request: HttpRequest,
  deadline: Deadline,
): Promise<Answer> {
  const { signal } = deadline;
  let sent = false;
  // undici tells a handler when it has a connection and is about to write.
  const watched = connections.compose(
    (dispatch) => (options, handler) =>
      dispatch(options, {
        onRequestStart(...given) {
          sent ||= !signal.aborted;
          handler.onRequestStart?.(...given);
        },
        onResponseStart: (...given) => handler.onResponseStart?.(...given),
        onResponseData: (...given) => handler.onResponseData?.(...given),
        onResponseEnd: (...given) => handler.onResponseEnd?.(...given),
        onResponseError: (...given) => handler.onResponseError?.(...given),
      }),
  );
  // It heeds the signal only once it has a connection. It must never repeat a request by itself.
  const asked = watched.request({ ...request, origin, signal, idempotent: false });
  const {
    statusCode: status,
    body,
    ...rest
  } = await unlessAborted(asked, signal).catch((error: unknown) => {
    throw faultOf(error, origin, sent, deadline);
  });
  const headers = Object.fromEntries(
    Object.entries(rest.headers).map(([name, all]) => [name, [all].flat().join(", ")]),
  );
  const isEmpty = request.method === "HEAD" || status === 204 || headers["content-length"] === "0";
  return {
    origin,
    status,
    headers,
    discard: () => body.dump().catch(() => {}),
    async *chunks(maxBytes) {
      if (isEmpty) return body.dump();
      const details = { status };
      const tooLarge = (): HttpFailure => {
        const message = `the reply of ${origin} is over the limit of ${maxBytes} bytes; ask for less, or raise "maxReplyBytes"`;
        return new HttpFailure("TOO_LARGE", message, { outcome: "done", passing: false, details });
      };
      let bytes = 0;
      try {
        for await (const chunk of decompressed(body, headers["content-encoding"] ?? "") as AsyncIterable<Buffer>) {
          signal.throwIfAborted();
          // The part below the limit is given, since the start of an error's body is worth having.
          yield chunk.subarray(0, maxBytes - bytes);
          bytes += chunk.length;
          if (bytes > maxBytes) throw tooLarge();
        }
      } catch (error) {
        if (error instanceof HttpFailure) throw error;
        // Some servers say that they have compressed nothing at all.
        if (codeOf(error) === "Z_BUF_ERROR" && !body.readableDidRead) return;
        if (!/^(Z_|ERR__ERROR_|ENCODING)/.test(codeOf(error))) throw faultOf(error, origin, true, deadline, details);
        const message = `the reply of ${origin} cannot be decompressed as its Content-Encoding says`;
        throw new HttpFailure("INVALID_OUTPUT", message, { outcome: "done", passing: false, details });
      }
    },
  };
}

const decompressors = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

function decompressed(body: Readable, encoding: string): Readable {
  if (/^(identity|utf-?8)?$/i.test(encoding)) return body;
  const decompressor = decompressors.get(encoding.toLowerCase());
  if (!decompressor) throw Object.assign(new Error("unknown encoding"), { code: "ENCODING" });
  // Its errors reach whoever reads the last stream.
  return pipeline(body, decompressor(), () => {});
}

/** A message may quote what was sent or received, and a code cannot. */
export function codeOf(error: unknown): string {
  const { code, name } = error as { code?: unknown; name?: string };
  return typeof code === "string" ? code : `${name}`;
}

function adviceOn(code: string): string {
  if (code === "ERR_SSL_WRONG_VERSION_NUMBER") return '; if that port has no TLS, begin the URL with "http://"';
  return /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY)/.test(code)
    ? "; if its certificate is from a private authority, set NODE_EXTRA_CA_CERTS where the bridge runs"
    : "";
}

function faultOf(error: unknown, origin: string, sent: boolean, { signal, ms }: Deadline, details = {}): HttpFailure {
  const facts = { outcome: sent ? "unknown" : "unsent", passing: true, details } as const;
  if (!sent) {
    const cause = signal.aborted ? `no connection in ${ms} ms` : codeOf(error);
    return new HttpFailure("UNREACHABLE", `${origin} cannot be reached (${cause})${adviceOn(cause)}`, facts);
  }
  if (signal.aborted) return new HttpFailure("TIMEOUT", `${origin} gave no whole reply within ${ms} ms`, facts);
  const message = `the connection to ${origin} broke before a whole reply had come (${codeOf(error)})`;
  return new HttpFailure("CONNECTION_LOST", message, facts);
}

export async function allOf(chunks: AsyncIterable<Buffer>): Promise<Buffer> {
  const all: Buffer[] = [];
  for await (const chunk of chunks) all.push(chunk);
  return Buffer.concat(all);
}

// How Node's server is set up for the gateway. It is loaded as the process starts, before the rest is.
import type { ServerOptions, ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import { ReachError } from "@agent-reach/protocol";
import { problemData, problemHeaders, problemType } from "./problem.ts";

export const serverOptions = {
  // A slow sender cannot hold a socket for long, and the largest payload needs 5 Mbit/s.
  headersTimeout: 30_000,
  requestTimeout: 120_000,
  // Longer than the 60 s of common proxies, which would otherwise send requests on connections that are closing.
  keepAliveTimeout: 75_000,
  // Reach-Options can name 1,000 dependencies.
  maxHeaderSize: 64 * 1024,
} satisfies ServerOptions;

/** For `clientError`. By itself Node would give the status and no word of why. */
export function refuseUnreadable(error: NodeJS.ErrnoException, socket: Duplex): void {
  const problem = problemOf(error);
  if (!problem || !socket.writable) return void socket.destroy();
  const body = JSON.stringify(problem);
  const headers = `content-type: ${problemType}\r\ncontent-length: ${Buffer.byteLength(body)}\r\nconnection: close`;
  socket.end(`HTTP/1.1 ${problem.status} ${problem.title}\r\n${headers}\r\n\r\n${body}`, () => socket.destroy());
}

/** For what is answered outside the gateway's routes. */
export function sendProblem(response: ServerResponse, error: ReachError, status?: number): void {
  const data = problemData(error, status);
  response.writeHead(data.status, problemHeaders(error, data.status)).end(JSON.stringify(data));
}

function problemOf({ code, message }: NodeJS.ErrnoException): Record<string, unknown> | undefined {
  const { maxHeaderSize, headersTimeout, requestTimeout } = serverOptions;
  if (code === "HPE_HEADER_OVERFLOW") {
    return problemData(
      new ReachError("TOO_LARGE", `the URL and the headers are over the limit of ${maxHeaderSize} bytes`),
      431,
    );
  }
  if (code === "ERR_HTTP_REQUEST_TIMEOUT") {
    const rule = `its headers must arrive within ${headersTimeout / 1000} s, and all of it within ${requestTimeout / 1000} s`;
    return problemData(new ReachError("TIMED_OUT", `the request was too slow; ${rule}`), 408);
  }
  if (!code?.startsWith("HPE_")) return undefined;
  const advice = "send HTTP/1.1, and percent-encode what is not printable ASCII in the URL";
  return problemData(new ReachError("INVALID_ARGUMENT", `the request cannot be read (${message}); ${advice}`));
}

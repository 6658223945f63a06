import { adminTokensOf, type Limits, ReachError } from "@agent-reach/protocol";
import { type ConnectOptions, connect, type Mesh } from "@agent-reach/sdk";

export {
  type HandlerEvent,
  noAnswer,
  type RunHandlerOptions,
  runHandler,
  type StandIn,
} from "@agent-reach/sdk/testing";

export interface TestMeshOptions {
  /** Shorter timings or smaller bounds than the defaults, such as `{ backoffMs: 10 }`. */
  limits?: Partial<Limits> | undefined;
  /** Settings, such as `REACH_ADMIN_TOKEN`, `REACH_ENVIRONMENT` and an action's `REACH_SECRET_*`. The process's own are not used. */
  env?: Readonly<Record<string, string | undefined>> | undefined;
}

export interface TestMesh {
  /** Its `host:port`, for the `REACH_URL` of another process. */
  readonly url: string;
  /** Where its gateway takes HTTP, MCP and A2A, such as `http://127.0.0.1:40123`. */
  readonly gatewayUrl: string;
  /** As `connect` of `agent-reach`, to this mesh. By default it shows the admin token, if there is one. */
  connect(options?: Omit<ConnectOptions, "url">): Promise<Mesh>;
  /** Closes the connections that `connect` made, and then the mesh. Afterwards nothing keeps the process alive. */
  close(): Promise<void>;
}

/** Starts a whole mesh in this process, on a free port. It keeps nothing, and logs only if `REACH_LOG_LEVEL` is set. */
export async function startMesh(options: TestMeshOptions = {}): Promise<TestMesh> {
  const { startEmbedded } = await import("./embedded.ts");
  const {
    address: url,
    gatewayUrl,
    tls,
    stop,
  } = await startEmbedded({
    listen: { host: "127.0.0.1", port: 0 },
    // Limits and secrets that are set for some real mesh must not change a test.
    env: { REACH_LOG_LEVEL: process.env.REACH_LOG_LEVEL || "silent", ...options.env },
    limits: options.limits,
  });
  const connections: Promise<Mesh>[] = [];
  let closed: Promise<void> | undefined;
  return {
    url,
    gatewayUrl: gatewayUrl as string,
    async connect(connectOptions) {
      if (closed) throw new ReachError("UNAVAILABLE", "this mesh is closed; start another", { retryable: false });
      const connection = connect({ tls, token: adminTokensOf(options.env ?? {})[0], ...connectOptions, url });
      connections.push(connection);
      return connection;
    },
    close() {
      closed ??= Promise.allSettled(connections.map(async (connection) => (await connection).close())).then(stop);
      return closed;
    },
  };
}

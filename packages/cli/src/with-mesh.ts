import { traceContextOf } from "@agent-reach/protocol";
import type { ConnectOptions, Mesh } from "@agent-reach/sdk";
import { asLentTask, connectVerbatim, passingOn } from "@agent-reach/sdk/verbatim";
import type { ClientFlags } from "./define-command.ts";

/** Every payload on this connection is `JsonText`, so that no command changes a byte of one. */
export async function withMesh(flags: ClientFlags, work: (mesh: Mesh) => Promise<void>): Promise<void> {
  const mesh = await connectVerbatim(connectOptionsOf(flags));
  try {
    const { TRACEPARENT: traceparent, TRACESTATE: tracestate } = process.env;
    await passingOn(traceContextOf({ traceparent, tracestate }), () => work(mesh));
  } finally {
    await mesh.close();
  }
}

/** In a script of `reach exec`, `work` acts as the script's task, unless a flag names another mesh or asker. */
export function withMeshAsTask(
  flags: ClientFlags & { token?: string },
  work: (mesh: Mesh) => Promise<void>,
): Promise<void> {
  const elsewhere = flags.url ?? flags.namespace ?? flags.identity ?? flags.token;
  return withMesh(flags, elsewhere ? work : (mesh) => asLentTask(mesh.namespace, () => work(mesh)));
}

export function connectOptionsOf(flags: ClientFlags): ConnectOptions {
  const { url, namespace, identity = process.env.REACH_IDENTITY?.trim() || "cli" } = flags;
  return { url, namespace, identity };
}

import type { ConnectOptions, Mesh } from "@agent-reach/sdk";
import { connectVerbatim } from "@agent-reach/sdk/verbatim";
import type { ClientFlags } from "./define-command.ts";

/** Every payload on this connection is `JsonText`, so that no command changes a byte of one. */
export async function withMesh(flags: ClientFlags, work: (mesh: Mesh) => Promise<void>): Promise<void> {
  const mesh = await connectVerbatim(connectOptionsOf(flags));
  try {
    await work(mesh);
  } finally {
    await mesh.close();
  }
}

export function connectOptionsOf(flags: ClientFlags): ConnectOptions {
  const { url, namespace, identity = process.env.REACH_IDENTITY?.trim() || "cli" } = flags;
  return { url, namespace, identity };
}

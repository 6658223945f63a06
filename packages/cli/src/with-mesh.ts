import type { Mesh } from "@agent-reach/sdk";
import { connectVerbatim } from "@agent-reach/sdk/verbatim";
import type { ClientFlags } from "./define-command.ts";

/** Every payload on this connection is `JsonText`, so that no command changes a byte of one. */
export async function withMesh(flags: ClientFlags, work: (mesh: Mesh) => Promise<void>): Promise<void> {
  const { url, namespace, identity = process.env.REACH_IDENTITY?.trim() || "cli" } = flags;
  const mesh = await connectVerbatim({ url, namespace, identity });
  try {
    await work(mesh);
  } finally {
    await mesh.close();
  }
}

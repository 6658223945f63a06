import { setTimeout } from "node:timers/promises";
import type { Mesh } from "@agent-reach/sdk";

export interface Candidate {
  word: string;
  description?: string | undefined;
}

/** A shell is frozen while it waits. */
const patienceMs = 1_000;

const listers = {
  capability: async (mesh: Mesh): Promise<Candidate[]> =>
    (await mesh.capabilities()).map(({ name, description }) => ({ word: name, description })),
  agent: async (mesh: Mesh): Promise<Candidate[]> =>
    (await mesh.agents()).map(({ name, description }) => ({ word: name, description })),
  instance: async (mesh: Mesh): Promise<Candidate[]> =>
    (await mesh.agents({ status: ["idle", "busy"] })).map(({ id, name }) => ({ word: id, description: name })),
};

export type Named = keyof typeof listers;

/** From the mesh that the flags so far name. There are none if it is slow, away or refuses: a prompt has no room to say why. */
export async function namesOf(named: Named, given: ReadonlyMap<string, string>): Promise<Candidate[]> {
  const [{ connectVerbatim }, { connectOptionsOf }] = await Promise.all([
    import("@agent-reach/sdk/verbatim"),
    import("../with-mesh.ts"),
  ]);
  async function list(): Promise<Candidate[]> {
    const mesh = await connectVerbatim({ ...connectOptionsOf(Object.fromEntries(given)), token: given.get("token") });
    return listers[named](mesh).finally(() => void mesh.close());
  }
  return Promise.race([list().catch(() => []), setTimeout(patienceMs, [], { ref: false })]);
}

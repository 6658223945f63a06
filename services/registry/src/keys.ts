import { encodeName } from "@agent-reach/protocol";

/**
 * The registry's keys name their namespace, but all lie in the store's empty one. So a lease and its place in the
 * mesh-wide indexes change in one transaction, and an idle registry costs the same for any number of namespaces.
 */
export const home = "";

/** Names an instance throughout the mesh. */
export type InstanceRef = `${string}:${string}`;

export const refOf = (namespace: string, id: string): InstanceRef => `${encodeName(namespace)}:${id}`;

export function parseRef(ref: string): { namespace: string; id: string } {
  const colon = ref.indexOf(":");
  return { namespace: decodeURIComponent(ref.slice(0, colon)), id: ref.slice(colon + 1) };
}

export const keys = {
  instance: (ref: InstanceRef): string => `registry:instance:${ref}`,
  /** Every live instance's ref, by when it was last seen. */
  leases: "registry:leases",
  /** Every gone instance's ref, by when it went. */
  gone: "registry:gone",
  /** A namespace's ids, live or gone, by their records' versions, so that a reader fetches only what changed. */
  listed: (namespace: string): string => `registry:listed:${encodeName(namespace)}`,
  /** A namespace's live ids, to bound them. */
  live: (namespace: string): string => `registry:live:${encodeName(namespace)}`,
  revision: (namespace: string, topic: string): string => `registry:revision:${topic}:${encodeName(namespace)}`,
};

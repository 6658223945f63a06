import { createHash } from "node:crypto";
import { Part } from "@a2a-js/sdk";
import { sortMembers } from "@agent-reach/sdk/verbatim";

/**
 * What makes two messages the same.
 * With the parts, since clients that number their messages would otherwise get each other's results. A data part is a
 * protobuf map, which a client that has restarted writes in another order, and a part's metadata reaches no handler.
 */
export function digestOf(messageId: string, place: string, parts: readonly Part[]): string {
  const hash = createHash("sha256").update(JSON.stringify([messageId, place]));
  for (const part of parts) hash.update(JSON.stringify(Part.toJSON({ ...part, metadata: undefined }), sortMembers));
  return hash.digest("base64url");
}

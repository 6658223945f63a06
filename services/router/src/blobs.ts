import { blobsOf, hasReason, type PayloadData, toFailure, unpackPayload } from "@agent-reach/protocol";
import { BlobService } from "@agent-reach/protocol/blob";
import type { Scope } from "./scope.ts";
import type { Ending } from "./task/event.ts";

/**
 * Refuses a payload that names a blob which is not there. It comes before the commit that refers to them, so that
 * their grace covers the time until clean-up knows of that.
 */
export async function renewBlobs({ hub, callOptions }: Scope, payload: PayloadData): Promise<void> {
  await hub.unary(BlobService.method.renewBlobs, { blobs: blobsOf(payload) }, callOptions);
}

/** The failure of an attempt whose packed output cannot be read. While the hub is away, work that is done stands. */
export async function endingForBlobs(scope: Scope, output: string): Promise<Ending | undefined> {
  try {
    await renewBlobs(scope, unpackPayload(output));
  } catch (error) {
    if (hasReason(error, "NOT_FOUND") || hasReason(error, "INVALID_ARGUMENT")) {
      const message = `the output cannot be read: ${error.message}`;
      return { outcome: "failed", error: { ...toFailure(error), reason: "INVALID_OUTPUT", message } };
    }
  }
  return undefined;
}

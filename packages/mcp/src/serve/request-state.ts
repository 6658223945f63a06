// What a client hands back to go on with a call, at any replica. It grants nothing: routers check the token's right to
// the task, as for any request. So it is not signed, and its digest only catches damage or use with another call.
import { createHash } from "node:crypto";
import { INVALID_PARAMS, ProtocolError } from "@modelcontextprotocol/server";
import { z } from "zod";

const stateSchema = z.object({
  taskId: z.string(),
  /** The last event that was passed on. */
  seq: z.int().min(0),
  gauge: z.object({ progress: z.number().optional(), total: z.number().optional() }),
  /** The keys of the questions that it came with. */
  asked: z.array(z.string()),
});

export type RequestState = z.infer<typeof stateSchema>;

function digestOf(tool: string, body: string): string {
  return createHash("sha256").update(`${tool}\n${body}`).digest("base64url").slice(0, 16);
}

export function sealState(tool: string, state: RequestState): string {
  const body = Buffer.from(JSON.stringify(state)).toString("base64url");
  return `${body}.${digestOf(tool, body)}`;
}

export function openState(tool: string, sealed: string): RequestState {
  const [body = ""] = sealed.split(".");
  try {
    if (sealed === `${body}.${digestOf(tool, body)}`) {
      return stateSchema.parse(JSON.parse(Buffer.from(body, "base64url").toString()));
    }
  } catch {
    // Refused below.
  }
  throw new ProtocolError(INVALID_PARAMS, "the requestState is not one that this tool gave; send it back unchanged");
}

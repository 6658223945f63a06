import { maxNameBytes, type Principal, shortened } from "@agent-reach/protocol";
import { type AuditLine, AuditLineSchema } from "@agent-reach/protocol/audit";
import { create } from "@bufbuild/protobuf";
import { v7 as uuid } from "uuid";
import { scrub } from "./secrets.ts";

export type LineFields = Partial<Omit<AuditLine, "$typeName" | "$unknown">>;

/** What a line is about, which is known before its details are. */
export interface Happening {
  namespace: string;
  kind: "refusal" | "act";
  outcome: "refused" | "failed" | "succeeded";
  /** Empty for a client that was not authenticated. */
  identity: string;
  tokenId: string;
  /** Without the port. */
  address?: string | undefined;
  act: string;
  capability?: string | undefined;
  reason?: string | undefined;
}

export interface Written {
  namespace: string;
  line: AuditLine;
}

/** These bound a line of an act or a refusal, and with it the spool. */
const maxMessageBytes = 1024;
const maxJsonBytes = 4096;

export function actorOf({
  namespace,
  identity,
  grant,
}: Principal): Pick<Happening, "namespace" | "identity" | "tokenId"> {
  return { namespace, identity, tokenId: grant?.tokenId ?? "" };
}

/** A line to store. It is bounded whatever a client has sent, and holds no token. */
export function lineOf(atMs: number, fields: LineFields): AuditLine {
  const line = create(AuditLineSchema, { id: uuid(), atMs: BigInt(Math.round(atMs)), ...fields });
  line.capability = shortened(scrub(line.capability), maxNameBytes);
  line.message = shortened(scrub(line.message), maxMessageBytes);
  line.argumentsJson = boundedJson(scrub(line.argumentsJson), maxJsonBytes);
  line.resultJson = boundedJson(scrub(line.resultJson), maxJsonBytes);
  return line;
}

/** JSON that is too long becomes a string of its start. */
export function boundedJson(json: string, maxBytes: number): string {
  const bytes = Buffer.byteLength(json);
  return bytes <= maxBytes ? json : JSON.stringify(`${shortened(json, maxJsonBytes / 2)} (cut: it is ${bytes} bytes)`);
}

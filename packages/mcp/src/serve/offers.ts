// Capabilities as MCP's tools.
import { matchesAny, quote, splitBatch } from "@agent-reach/protocol";
import type { CapabilityInfo, JsonSchema } from "@agent-reach/sdk";
import { type Signature, signatureOf, spelledCapability, toolName, unknownTool } from "@agent-reach/sdk/tools";
import { INVALID_PARAMS, type ListToolsResult, ProtocolError, type Tool } from "@modelcontextprotocol/server";
import type { Visit } from "./visit.ts";

export interface Offer {
  capability: CapabilityInfo;
  signature: Signature;
  tool: Tool;
}

/** Many clients read only a list's first page, so it is as large as the official ones take with room to spare. */
const pageLength = 2 * 1024 * 1024;
const cursorMark = "after:";

export function offerOf(capability: CapabilityInfo): Offer {
  // MCP allows any keyword beside `type: "object"`.
  const signature = signatureOf(capability, []);
  const { name, description, parameters } = signature;
  const { outputSchema, idempotent } = capability;
  const tool = {
    name,
    title: capability.name,
    description,
    inputSchema: withObjectProperties(parameters),
    ...(typeof outputSchema === "object" && { outputSchema: withObjectProperties(outputSchema) }),
    ...(idempotent && { annotations: { idempotentHint: true } }),
  };
  return { capability, signature, tool: tool as Tool };
}

/** A 2025 client refuses the whole list if one property's schema is `true` or `false`. */
function withObjectProperties(schema: Exclude<JsonSchema, boolean>): object {
  if (!schema.properties) return schema;
  const properties = Object.entries(schema.properties).map(([name, member]) => [
    name,
    typeof member === "boolean" ? (member ? {} : { not: {} }) : member,
  ]);
  return { ...schema, properties: Object.fromEntries(properties) };
}

/** To ask the routers with a token that may call nothing would put a refusal in the audit log. */
export function mayCallAny({ who: { rights } }: Visit): boolean {
  return !rights || Boolean(rights.call?.length);
}

export async function callable(visit: Visit, offline = false): Promise<CapabilityInfo[]> {
  const { only, except } = visit.selection;
  return mayCallAny(visit) ? visit.mesh.callable({ only, except, offline }) : [];
}

export async function listOffers(visit: Visit, cursor: string | undefined): Promise<ListToolsResult> {
  if (cursor !== undefined && !cursor.startsWith(cursorMark)) {
    throw new ProtocolError(INVALID_PARAMS, `the cursor ${quote(cursor)} is not from this list; start with none`);
  }
  const after = cursor?.slice(cursorMark.length) ?? "";
  const rest = (await callable(visit)).filter(({ name }) => name > after).map((one) => offerOf(one).tool);
  const [tools = []] = splitBatch(rest, (tool) => JSON.stringify(tool).length, pageLength);
  return { tools, ...(tools.length < rest.length && { nextCursor: cursorMark + tools.at(-1)?.title }) };
}

/** By the tool's name, or else the capability's. One whose agent is away is found too: a call waits a while for it. */
export async function findOffer(visit: Visit, name: string): Promise<Offer> {
  const { only, except } = visit.selection;
  const spelled = spelledCapability(name);
  if (spelled && mayCallAny(visit) && (!only || matchesAny(only, spelled))) {
    const [capability] = await visit.mesh.callable({ only: spelled, except, offline: true });
    if (capability) return offerOf(capability);
  }
  const all = await callable(visit, true);
  const names = all.map((capability) => toolName(capability.name));
  const found = all[names.indexOf(name)] ?? all.find((capability) => capability.name === name);
  if (!found) throw unknownTool(name, names);
  return offerOf(found);
}

/** Calls `changed` after each change of the list, until `signal` aborts. It resolves once it would see one. */
export async function watchOffers(
  visit: Visit,
  signal: AbortSignal,
  changed: () => void,
  broken: (error: unknown) => void,
): Promise<void> {
  const { mode, only, except } = visit.selection;
  if (mode === "find" || !mayCallAny(visit)) return;
  const digests = visit.mesh.watchCallable({ only, except }, signal);
  await digests.next();
  const follow = async (): Promise<void> => {
    for await (const _digest of digests) changed();
  };
  follow().catch((error) => signal.aborted || broken(error));
}

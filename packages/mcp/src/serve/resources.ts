// Context entries as MCP's resources.
import { isId, maxNameBytes, patternsIn, ReachError } from "@agent-reach/protocol";
import type { ContextEntry } from "@agent-reach/sdk";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import {
  type ListResourcesResult,
  type ListResourceTemplatesResult,
  type ReadResourceResult,
  type Resource,
  ResourceNotFoundError,
} from "@modelcontextprotocol/server";
import { open } from "./contents.ts";
import type { Visit } from "./visit.ts";

const prefix = "reach://context/";
/** Clients read every page of a list, and a hub holds millions of entries. So there is one page, of the newest. */
const maxListed = 100;
const chainTokens = 8000;

export const templates: ListResourceTemplatesResult = {
  resourceTemplates: [
    { name: "entry", uriTemplate: `${prefix}{id}`, description: "A context entry's content" },
    {
      name: "chain",
      uriTemplate: `${prefix}{id}/chain`,
      description: `A context entry and all that it builds on, fitted into ${chainTokens} tokens`,
      mimeType: "text/plain",
    },
  ],
};

/** To ask the routers with a token that may read none would put a refusal in the audit log. */
function mayReadAny({ who: { rights } }: Visit): boolean {
  return !rights || patternsIn(rights, "read", "context").length > 0;
}

export async function listResources(visit: Visit): Promise<ListResourcesResult> {
  if (!mayReadAny(visit)) return { resources: [] };
  const { entries } = await visit.mesh.context.search("", { limit: maxListed, content: false });
  return { resources: entries.map(resourceOf) };
}

function resourceOf({ id, type, summary, author, project, createdAt }: ContextEntry): Resource {
  const origin = `${type} by ${author}${project ? ` in ${project}` : ""}`;
  return {
    uri: prefix + id,
    name: id,
    title: [...(summary.split("\n")[0] || origin)].slice(0, 80).join(""),
    description: summary ? `${origin}: ${summary}` : origin,
    annotations: { lastModified: createdAt.toISOString() },
  };
}

export async function readResource(visit: Visit, uri: string): Promise<ReadResourceResult> {
  try {
    const contents = mayReadAny(visit) && (await contentsAt(visit, uri));
    if (contents) return { contents };
  } catch (error) {
    const absent = ["NOT_FOUND", "PERMISSION_DENIED", "INVALID_ARGUMENT"];
    if (!(error instanceof ReachError && absent.includes(error.reason))) throw error;
  }
  throw new ResourceNotFoundError(uri);
}

async function contentsAt({ mesh }: Visit, uri: string): Promise<ReadResourceResult["contents"] | undefined> {
  if (!uri.startsWith(prefix)) {
    // An entry never changes, so a name that outlasts one is a tag.
    if (Buffer.byteLength(uri) > maxNameBytes || !URL.canParse(uri)) return undefined;
    const [newest] = (await mesh.context.search("", { tag: uri, limit: 1 })).entries;
    return newest && contentsOf(uri, newest);
  }
  const [, id = "", chain] = /^(.*?)(\/chain)?$/s.exec(uri.slice(prefix.length)) ?? [];
  if (!isId(id)) return undefined;
  if (!chain) return contentsOf(uri, await mesh.context.get(id));
  const { text } = await mesh.context.assemble(id, { maxTokens: chainTokens });
  return [{ uri, mimeType: "text/plain", text }];
}

async function contentsOf(uri: string, entry: ContextEntry): Promise<ReadResourceResult["contents"] | undefined> {
  if (entry.erasedAt) return undefined;
  const { value, text, files, isFile } = await open(entry.content as JsonText);
  if (isFile) return files.map((file) => ({ ...file, uri }));
  return [{ uri, mimeType: typeof value === "string" ? "text/plain" : "application/json", text }, ...files];
}

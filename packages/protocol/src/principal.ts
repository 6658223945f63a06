import { Metadata } from "@grpc/grpc-js";
import { ReachError } from "./errors.ts";
import { anonymous, defaultNamespace } from "./limits.ts";
import { checkId, checkName, quote } from "./names.ts";
import type { Grant } from "./rights.ts";
import { checkNotOther } from "./totals.ts";

/** Who makes a call: as its token says or, with no authentication, as it says itself. */
export interface Principal {
  /** A client may leave it empty, for its token's. */
  namespace: string;
  identity: string;
  /** Set by a router from the token, and never taken from a client. */
  grant?: Grant | undefined;
  /** Inside a handler. */
  attempt?: Attempt | undefined;
}

/** A client gives the first two. The router verifies them, and sets the rest from the task. */
interface Attempt {
  taskId: string;
  fence: string;
  traceId?: string | undefined;
  project?: string | undefined;
  /** What the handlers of one tree of tasks have in common. This and the next two are set only beside a grant. */
  tree?: string | undefined;
  /** The entry that the task carries. */
  entryId?: string | undefined;
  /** The same, if its ancestors come with it. */
  lineageId?: string | undefined;
}

export const grantKey = "reach-grant-bin";

export function toMetadata({ namespace, identity, attempt, grant }: Principal, token?: string): Metadata {
  const metadata = new Metadata();
  if (token) metadata.set("authorization", `Bearer ${token}`);
  if (grant) metadata.set(grantKey, Buffer.from(JSON.stringify(grant)));
  const { taskId: task, fence, traceId: trace, project, tree, entryId: entry, lineageId: lineage } = attempt ?? {};
  const values = { namespace: namespace || undefined, identity, task, fence, trace, project, tree, entry, lineage };
  for (const [key, value] of Object.entries(values)) {
    if (value !== undefined) metadata.set(`reach-${key}`, encodeURIComponent(value));
  }
  return metadata;
}

/** What the client says of itself. */
export function fromMetadata(metadata: Metadata, usualNamespace: string = defaultNamespace): Principal {
  const read = (key: string): string | undefined => {
    const value = metadata.get(`reach-${key}`)[0]?.toString();
    try {
      return value === undefined ? undefined : decodeURIComponent(value);
    } catch {
      throw new ReachError(
        "INVALID_ARGUMENT",
        `metadata reach-${key} ${quote(value ?? "")} is not percent-encoded UTF-8`,
      );
    }
  };
  const principal: Principal = {
    namespace: read("namespace") ?? usualNamespace,
    identity: read("identity") ?? anonymous,
  };
  checkName("the namespace", principal.namespace);
  checkName("the identity", principal.identity);
  checkNotOther("the namespace", principal.namespace);
  checkNotOther("the identity", principal.identity);
  const taskId = read("task");
  if (taskId !== undefined) {
    checkId("metadata reach-task", taskId);
    principal.attempt = {
      taskId,
      fence: read("fence") ?? "",
      traceId: read("trace"),
      project: read("project"),
      tree: read("tree"),
      entryId: read("entry"),
      lineageId: read("lineage"),
    };
  }
  return principal;
}

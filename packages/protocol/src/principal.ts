import { Metadata } from "@grpc/grpc-js";
import { ReachError } from "./errors.ts";
import { anonymous, defaultNamespace } from "./limits.ts";
import { checkId, checkName, quote } from "./names.ts";

/** Who makes a call. With no authentication it is self-declared. */
export interface Principal {
  namespace: string;
  identity: string;
  /** Inside a handler. The router verifies it, and then sets `traceId`, `project` and the identity from the task. */
  attempt?: { taskId: string; fence: string; traceId?: string | undefined; project?: string | undefined } | undefined;
}

export function toMetadata({ namespace, identity, attempt }: Principal): Metadata {
  const metadata = new Metadata();
  const { taskId: task, fence, traceId: trace, project } = attempt ?? {};
  const values = { namespace, identity, task, fence, trace, project };
  for (const [key, value] of Object.entries(values)) {
    if (value !== undefined) metadata.set(`reach-${key}`, encodeURIComponent(value));
  }
  return metadata;
}

export function fromMetadata(metadata: Metadata): Principal {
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
    namespace: read("namespace") ?? defaultNamespace,
    identity: read("identity") ?? anonymous,
  };
  checkName("the namespace", principal.namespace);
  checkName("the identity", principal.identity);
  const taskId = read("task");
  if (taskId !== undefined) {
    checkId("metadata reach-task", taskId);
    principal.attempt = { taskId, fence: read("fence") ?? "", traceId: read("trace"), project: read("project") };
  }
  return principal;
}

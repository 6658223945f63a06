import { isMap } from "@agent-reach/config";
import { attempt, Unsupported } from "../unsupported.ts";
import { itemsOf, type Members, membersOf, textOf, textsOf } from "./data.ts";
import { resolved } from "./references.ts";

export interface Operation {
  /** In capitals, or "*" for a path whose operations cannot be seen. */
  method: string;
  path: string;
  id: string | undefined;
  tags: string[];
  /** As the document gives them, with what the operation inherits from its path and from the top. */
  fields: Members;
  /** Why it cannot be an action, where that is plain from its place in the document. */
  obstacle?: string;
}

const methods = new Set(["get", "put", "post", "delete", "options", "head", "patch", "trace"]);

/** In the document's order. */
export function operationsOf(root: Members): Operation[] {
  const paths = Object.entries(membersOf(root.paths)).filter(([path]) => !path.startsWith("x-"));
  const obstacle = "it is a webhook, which the service sends and does not answer";
  const webhooks = Object.entries(membersOf(root.webhooks)).flatMap(([name, item]) => operationsAt(root, name, item));
  return [
    ...paths.flatMap(([path, item]) => operationsAt(root, path, item)),
    ...webhooks.map((webhook) => ({ ...webhook, obstacle })),
  ];
}

function operationsAt(root: Members, path: string, given: unknown): Operation[] {
  const item = attempt(() => resolved(root, given));
  if (item instanceof Unsupported) {
    return [{ method: "*", path, id: undefined, tags: [], fields: {}, obstacle: item.message }];
  }
  const declared = Object.entries(item).filter(([key]) => methods.has(key.toLowerCase()));
  return declared.map(([method, value]) => {
    const own = membersOf(value);
    const fields = {
      ...own,
      summary: own.summary ?? (own.description === undefined ? item.summary : undefined),
      parameters: [...itemsOf(item.parameters), ...itemsOf(own.parameters)],
      servers: [own, item, root].find(({ servers }) => itemsOf(servers).length > 0)?.servers,
      security: own.security ?? root.security,
    };
    const obstacle =
      !isMap(value) || "$ref" in own ? "it is not written out in place, as an operation must be" : undefined;
    const id = textOf(own.operationId)?.trim() || undefined;
    return { method: method.toUpperCase(), path, id, tags: textsOf(own.tags), fields, obstacle };
  });
}

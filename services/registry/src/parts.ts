import type { Limits } from "@agent-reach/protocol";
import type { Store } from "@agent-reach/store";
import type { Catalog } from "./catalog.ts";
import type { Directory } from "./directory.ts";
import type { InstanceWriter } from "./instance-writer.ts";
import type { Revisions } from "./revisions.ts";

/** What one replica's handlers and loops share. */
export interface Parts {
  store: Store;
  catalog: Catalog;
  directory: Directory;
  writer: InstanceWriter;
  revisions: Revisions;
  limits: Limits;
}

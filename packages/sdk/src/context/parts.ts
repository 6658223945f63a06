import type { Connection } from "../connection/connection.ts";
import type { ReadJson } from "../values/json.ts";
import type { EntryReader } from "./reader.ts";

/** What each group of `mesh.context`'s functions is made from. */
export interface ContextParts {
  connection: Connection;
  read: ReadJson;
  reader: EntryReader;
}

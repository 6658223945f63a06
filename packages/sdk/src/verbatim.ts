import { openMesh } from "./connect.ts";
import { Connection } from "./connection/connection.ts";
import { type ConnectOptions, readSettings } from "./connection/settings.ts";
import type { Mesh } from "./mesh.ts";
import { JsonText } from "./values/json.ts";

export { type UnopenedCheck, unopenedCheck } from "./agent/unopened-check.ts";
export { type Attached, pointerTo } from "./values/attachments.ts";
export { type Connection, JsonText };

/** A mesh that gives every payload as `JsonText`, for programs that must pass JSON on byte for byte. */
export function connectVerbatim(options?: ConnectOptions): Promise<Mesh> {
  return openMesh((json) => new JsonText(json), options);
}

/** The routers of a mesh, for a service's calls that the SDK has no method for. It dials only when it is used. */
export function openConnection(options: ConnectOptions): Connection {
  return new Connection(readSettings(options));
}

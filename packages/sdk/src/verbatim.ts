import { openMesh } from "./connect.ts";
import type { ConnectOptions } from "./connection/settings.ts";
import type { Mesh } from "./mesh.ts";
import { JsonText } from "./values/json.ts";

export { type Attached, pointerTo } from "./values/attachments.ts";
export { JsonText };

/** A mesh that gives every payload as `JsonText`, for programs that must pass JSON on byte for byte. */
export function connectVerbatim(options?: ConnectOptions): Promise<Mesh> {
  return openMesh((json) => new JsonText(json), options);
}

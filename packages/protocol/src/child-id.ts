import { createHash } from "node:crypto";
import { uuidOf } from "./names.ts";

/** Changing how it is made would make running parents start their children twice. */
export function childId(parentId: string, key: string): string {
  return uuidOf(createHash("sha256").update(`${parentId}/${key}`).digest());
}

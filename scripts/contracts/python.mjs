import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const script = fileURLToPath(new URL("../../packages/python/scripts/snapshot.py", import.meta.url));

/** It needs Python, and none of the SDK's dependencies. */
export function pythonSnapshot(folder = "packages/python/src/reach_mesh") {
  const options = { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] };
  return execFileSync(process.env.PYTHON || "python3", [script, folder], options)
    .trimEnd()
    .split("\n");
}

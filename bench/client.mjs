import { fileURLToPath } from "node:url";
import { startChild } from "../scripts/child.mjs";

/** Starts the process of the `worker` or the `caller`, which prints `ready`. */
export function startClient(role, system, url, nodeFlags, token = "") {
  const args = [...nodeFlags, fileURLToPath(new URL(`${role}.mjs`, import.meta.url)), system, url];
  return startChild(process.execPath, args, {
    name: role,
    env: { REACH_TOKEN: token },
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });
}

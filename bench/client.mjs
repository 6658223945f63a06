import { fileURLToPath } from "node:url";
import { startChild } from "../scripts/child.mjs";
import { echo, inFlight } from "./contenders.mjs";

/** Starts the process of the `worker` or the `caller`, which prints `ready`. */
export function startClient(role, system, url, nodeFlags, token = "", load = "calls") {
  const args = [...nodeFlags, fileURLToPath(new URL(`${role}.mjs`, import.meta.url)), system, url, load];
  return startChild(process.execPath, args, {
    name: role,
    env: { REACH_TOKEN: token },
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });
}

/** The same worker on the Python SDK, with an "async" or a "blocking" handler. */
export function startPythonWorker({ python, env, style }, url, token = "") {
  const args = [fileURLToPath(new URL("worker.py", import.meta.url)), style, url, echo, `${inFlight}`];
  return startChild(python, args, { name: "worker", env: { ...env, REACH_TOKEN: token } });
}

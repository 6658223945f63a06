import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { action } from "../layout.mjs";
import { openLog } from "../log.mjs";

/** The system that the action calls, which logs each request as a handler logs a run. Gives the action's file. */
export async function startOutsideSystem(folder) {
  const log = openLog(folder, "outside");
  let runs = 0;
  const server = createServer(async (request, response) => {
    const { job, ms } = await json(request);
    const { "x-task-id": id, "x-request-id": requestId } = request.headers;
    const run = `outside#${++runs}`;
    log("start", { job, run, id, requestId });
    await sleep(ms);
    log("end", { job, run, how: "succeed" });
    response.setHeader("content-type", "application/json").end(JSON.stringify({ run, id }));
  });
  // A request on a connection that this end is closing would fail for no fault of the mesh.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const http = { url: `http://127.0.0.1:${server.address().port}/`, headers: { "X-Task-Id": `\${{ task.id }}` } };
  return JSON.stringify({ kind: "Action", name: action, http });
}

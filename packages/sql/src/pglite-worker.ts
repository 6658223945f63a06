import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { openDatabase } from "./pglite-files.ts";
import { keepUp } from "./pglite-upkeep.ts";

const upkeepIntervalMs = 5_000;
const rollback = Buffer.from("Q\0\0\0\x0drollback\0");

const db = await openDatabase(workerData);
let session: MessagePort | undefined;

// One thing at a time, in order: PGlite has a single session, which upkeep shares with the client.
let turn: Promise<unknown> = Promise.resolve();
function inTurn(work: () => unknown): void {
  turn = turn.then(work);
}

/** A new connection replaces one that passed its deadline, perhaps in the middle of a transaction. */
function accept(port: MessagePort): void {
  session?.close();
  session = port;
  if (db.isInTransaction()) db.execProtocolRawSync(rollback);
  port.on("message", (request: Uint8Array) =>
    inTurn(() => {
      // The reply can be a view of a far larger buffer, all of which would be copied.
      if (session === port) port.postMessage(db.execProtocolRawSync(request).slice());
    }),
  );
}

async function close(): Promise<void> {
  await db.close();
  // In a worker this ends the thread alone, whatever timers PGlite has left.
  process.exit(0);
}

setInterval(() => inTurn(() => db.isInTransaction() || keepUp(db)), upkeepIntervalMs);
parentPort?.on("message", (message: MessagePort | "close") =>
  inTurn(() => (message === "close" ? close() : accept(message))),
);
parentPort?.postMessage("ready");

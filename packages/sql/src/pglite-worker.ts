import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { openDatabase } from "./pglite-files.ts";
import { keepUp } from "./pglite-upkeep.ts";

const upkeepIntervalMs = 5_000;

const db = await openDatabase(workerData);
let session: MessagePort | undefined;

// One thing at a time, in order: PGlite has a single session, which upkeep shares with the client.
let turn: Promise<unknown> = Promise.resolve();
function inTurn(work: () => unknown): void {
  turn = turn.then(work);
}

/** The streaming form, because the others also parse every reply and keep it. */
async function answer(request: Uint8Array): Promise<Uint8Array[]> {
  const reply: Uint8Array[] = [];
  // The bytes are a view of the database's own memory.
  await db.execProtocolRawStream(request, { syncToFs: false, onRawData: (bytes) => reply.push(bytes.slice()) });
  return reply;
}

/** A new connection replaces one that passed its deadline, perhaps in the middle of a transaction. */
async function accept(port: MessagePort): Promise<void> {
  session?.close();
  session = port;
  if (db.isInTransaction()) await db.exec("rollback");
  port.on("message", (request: Uint8Array) =>
    inTurn(async () => {
      if (session === port) port.postMessage(await answer(request));
    }),
  );
}

async function close(): Promise<void> {
  await db.close();
  // In a worker this ends the thread alone, whatever timers PGlite has left.
  process.exit(0);
}

// Upkeep that fails is due again next time, and its cause, such as a full disk, fails the client's writes by name.
setInterval(() => inTurn(() => db.isInTransaction() || keepUp(db).catch(() => {})), upkeepIntervalMs);
parentPort?.on("message", (message: MessagePort | "close") =>
  inTurn(() => (message === "close" ? close() : accept(message))),
);
parentPort?.postMessage("ready");

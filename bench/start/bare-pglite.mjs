import { PGlite } from "@electric-sql/pglite";

const db = await PGlite.create(process.argv[2]);
console.log("ready");
// Not timed. It spares the next start a recovery.
await db.close();
process.exit();

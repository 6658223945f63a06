import type { Limits } from "@agent-reach/protocol";
import type { Log, Loops } from "@agent-reach/service-kit";
import type { Db } from "./tables.ts";

/** What each part of one replica is given. */
export interface Hub {
  db: Db;
  limits: Limits;
  log: Log;
  loops: Loops;
}

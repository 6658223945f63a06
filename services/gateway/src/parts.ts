import type { Limits } from "@agent-reach/protocol";
import type { Connection } from "@agent-reach/sdk/verbatim";
import type { Log } from "@agent-reach/service-kit";
import type { HttpBindings } from "@hono/node-server";
import type { Hono } from "hono";

export type Env = { Bindings: HttpBindings };
export type Routes = Hono<Env>;

/** What each group of routes is made with. */
export interface Parts {
  /** With the gateway's own key. */
  routers: Connection;
  limits: Limits;
  log: Log;
}

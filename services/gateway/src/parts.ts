import type { Limits } from "@agent-reach/protocol";
import type { Connection, VerbatimMesh } from "@agent-reach/sdk/verbatim";
import type { Log } from "@agent-reach/service-kit";
import type { HttpBindings } from "@hono/node-server";
import type { Context, Hono } from "hono";
import type { Bodies } from "./bodies.ts";
import type { Caller } from "./callers/caller.ts";
import type { GatewaySettings } from "./settings.ts";

export type Env = { Bindings: HttpBindings };
export type Routes = Hono<Env>;
export type RequestContext = Context<Env>;

/** What each group of routes is made with. */
export interface Parts {
  /**
   * The mesh as the request's caller, who is by default the one that its headers name. It stays open at least until the
   * response has closed. Other requests share it, so nobody closes it.
   */
  meshOf(context: RequestContext, caller?: Caller): Promise<VerbatimMesh>;
  /** What the URLs that a reply gives begin with. It has no slash at its end. */
  baseUrlOf(context: RequestContext): string;
  /** Reads a request's JSON, within a bound on all that are arriving. */
  bodies: Bodies;
  /** Aborts when the gateway begins to stop. A stream must then end and leave its task running, or it holds up the stop. */
  stopping: AbortSignal;
  /** With the gateway's own key, which can only deliver callbacks. */
  routers: Connection;
  /** That key, and then any that it replaces. None where authentication is off. */
  keys: readonly string[];
  settings: GatewaySettings;
  limits: Limits;
  log: Log;
}

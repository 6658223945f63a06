import { TransferService } from "@agent-reach/protocol/transfer";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";

export function transferRoute(_hub: Hub): Route {
  return route(TransferService, {});
}

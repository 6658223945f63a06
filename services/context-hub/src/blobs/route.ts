import { BlobService } from "@agent-reach/protocol/blob";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";

export function blobRoute(_hub: Hub): Route {
  return route(BlobService, {});
}

import { BoardService } from "@agent-reach/protocol/board";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";

export function boardRoute(_hub: Hub): Route {
  return route(BoardService, {});
}

import { checkName, demandInProject, type Principal } from "@agent-reach/protocol";
import { BoardService } from "@agent-reach/protocol/board";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";
import { type BoardName, boardNamed, checkCounter, toChange } from "./change.ts";
import { readHistory, readRevision, readValue, readValues } from "./read.ts";
import { Watchers } from "./watchers.ts";
import { writeBoard } from "./write.ts";

export function boardRoute(hub: Hub): Route {
  const { db } = hub;
  const watchers = new Watchers(hub);
  return route(BoardService, {
    async writeBoard(request, { principal }) {
      const board = boardFor(principal, "write", request.project);
      const row = await writeBoard(hub, principal, board, request);
      if (row) watchers.reached(board, row.revision);
      return { change: row && toChange(row) };
    },
    async getBoardValue({ project, key }, { principal }) {
      checkName("the board's key", key);
      const row = await readValue(db, boardFor(principal, "read", project), key);
      return { change: row && toChange(row) };
    },
    async listBoardValues({ project, afterKey, revision: wanted }, { principal }) {
      const board = boardFor(principal, "read", project);
      if (afterKey !== "") checkName("the key to list after", afterKey);
      const latest = await readRevision(db, board, checkCounter("the revision", wanted ?? 0n));
      const revision = wanted ?? BigInt(latest);
      const { rows, more } = await readValues(db, board, Number(revision), afterKey);
      return { changes: rows.map(toChange), revision, more };
    },
    async listBoardHistory({ project, key, beforeVersion, limit }, { principal }) {
      checkName("the board's key", key);
      const board = boardFor(principal, "read", project);
      const { rows, more } = await readHistory(db, board, key, checkCounter("the version", beforeVersion), limit);
      return { changes: rows.map(toChange), more };
    },
    async *watchBoard({ project, afterRevision }, { principal, signal }) {
      const board = boardFor(principal, "read", project);
      const after = checkCounter("the revision", afterRevision);
      for await (const changes of watchers.watch(board, after, signal)) yield { changes };
    },
  });
}

function boardFor(principal: Principal, right: "read" | "write", project: string): BoardName {
  const board = boardNamed(principal.namespace, project);
  demandInProject(principal, right, project);
  return board;
}

import { checkName } from "@agent-reach/protocol";
import { BoardService } from "@agent-reach/protocol/board";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";
import { boardNamed, checkCounter, toChange } from "./change.ts";
import { readHistory, readRevision, readValue, readValues } from "./read.ts";
import { Watchers } from "./watchers.ts";
import { writeBoard } from "./write.ts";

export function boardRoute(hub: Hub): Route {
  const { db } = hub;
  const watchers = new Watchers(hub);
  return route(BoardService, {
    async writeBoard(request, { principal }) {
      const board = boardNamed(principal.namespace, request.project);
      const row = await writeBoard(hub, principal, board, request);
      if (row) watchers.reached(board, row.revision);
      return { change: row && toChange(row) };
    },
    async getBoardValue({ project, key }, { principal }) {
      checkName("the board's key", key);
      const row = await readValue(db, boardNamed(principal.namespace, project), key);
      return { change: row && toChange(row) };
    },
    async listBoardValues({ project, afterKey, revision: wanted }, { principal }) {
      const board = boardNamed(principal.namespace, project);
      if (afterKey !== "") checkName("the key to list after", afterKey);
      const latest = await readRevision(db, board, checkCounter("the revision", wanted ?? 0n));
      const revision = wanted ?? BigInt(latest);
      const { rows, more } = await readValues(db, board, Number(revision), afterKey);
      return { changes: rows.map(toChange), revision, more };
    },
    async listBoardHistory({ project, key, beforeVersion, limit }, { principal }) {
      checkName("the board's key", key);
      const board = boardNamed(principal.namespace, project);
      const { rows, more } = await readHistory(db, board, key, checkCounter("the version", beforeVersion), limit);
      return { changes: rows.map(toChange), more };
    },
    async *watchBoard({ project, afterRevision }, { principal, signal }) {
      const board = boardNamed(principal.namespace, project);
      const after = checkCounter("the revision", afterRevision);
      for await (const changes of watchers.watch(board, after, signal)) yield { changes };
    },
  });
}

import { maxAudience, maxParents, maxTags } from "@agent-reach/protocol";
import type { Schema } from "../operation.ts";
import {
  boolean,
  choice,
  closed,
  id,
  integer,
  listOf,
  name,
  object,
  payload,
  string,
  strings,
  time,
} from "../shapes.ts";

const retention = choice("transient", "project", "permanent");

export const contextShapes: Readonly<Record<string, Schema>> = {
  NewEntry: closed({
    type: name,
    content: { description: "Any JSON. It is kept as it is written." },
    summary: string,
    tags: listOf(name, maxTags),
    parents: listOf(id, maxParents),
    project: name,
    retention,
    visibleTo: listOf(name, maxAudience),
    id: { ...id, description: "Makes a repeat of this write harmless." },
  }),
  Entry: object(
    { id: string, parents: strings },
    {
      hidden: { ...boolean, description: "In a lineage, the bare place of an entry that the caller may not see." },
      type: string,
      content: payload,
      summary: string,
      tags: strings,
      author: string,
      taskId: string,
      traceId: string,
      project: string,
      retention,
      visibleTo: strings,
      createdAt: time,
      expiresAt: time,
      erasedAt: time,
      warning: { ...string, description: "After a write whose type looks like a misspelt known one." },
    },
  ),
  Assembly: object({
    text: string,
    tokens: integer,
    encoding: string,
    whole: strings,
    summarized: strings,
    erased: strings,
    leftOut: strings,
    leftOutCount: integer,
    hasHiddenLinks: boolean,
  }),
  Project: object(
    {
      name: string,
      entries: object({ transient: integer, project: integer, permanent: integer }),
      countsCapped: { ...boolean, description: "Each count stops at 100,000, and one of them has." },
      hasBoard: boolean,
    },
    { closedAt: time },
  ),
  BoardChange: object(
    {
      key: string,
      version: { ...integer, description: "Counts the changes of this key." },
      revision: { ...integer, description: "Counts those of the whole board." },
      deleted: boolean,
      author: string,
      changedAt: time,
    },
    { value: payload, taskId: string, traceId: string },
  ),
};

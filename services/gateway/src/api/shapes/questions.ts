import type { Schema } from "../operation.ts";
import { boolean, jsonSchema, object, payload, questionKind, string, stringMap, strings, time } from "../shapes.ts";

export const questionShapes: Readonly<Record<string, Schema>> = {
  Question: object(
    {
      id: string,
      kind: questionKind,
      text: string,
      taskId: string,
      capability: string,
      agent: string,
      requester: string,
      originId: string,
      traceId: string,
      labels: stringMap,
      barred: strings,
      askedAt: time,
    },
    { schema: jsonSchema, contextId: string, approvers: strings, deadline: time, default: payload, input: payload },
  ),
  Receipt: object({ by: string, at: time, asksAgain: boolean }, { approved: boolean }),
};

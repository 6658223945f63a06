import { randomUUID } from "node:crypto";
import type { Chore } from "../../chores.ts";
import { checkFormat } from "../../format.ts";
import { keys } from "../../keys.ts";
import { Appender, candidateOf } from "../../notices/appender.ts";
import { timerRemoval } from "../../task/change.ts";
import { type News, newsFormat, newsTimer } from "./news.ts";

const page = 256;

/** Publishes a page of news, oldest first. Each has its stamp as its key, so a second try publishes nothing twice. */
export const publishNews: Chore = async ({ scope, reader, committer }) => {
  const index = keys.questionNews;
  const listed = await reader.range({ index, limit: page });
  const candidates = listed.map(({ member, score }) => {
    const { v, topic, traceId, at, json } = JSON.parse(member) as News;
    checkFormat("the news of a question", v, newsFormat);
    return candidateOf({ id: randomUUID(), topic, json, publisher: "reach", atMs: at, traceId }, String(score));
  });
  await new Appender(scope, scope.namespace, scope.loops.signal).append(candidates);
  const members = listed.map(({ member }) => member);
  if (members.length > 0) await committer.commit({ guards: [], writes: [{ op: "remove", index, members }] });
  await committer.commit({ guards: [{ on: "size", index, atMost: 0 }], writes: [timerRemoval(newsTimer, "")] });
};

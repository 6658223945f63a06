import type { Chore } from "../../chores.ts";
import { checkFormat } from "../../format.ts";
import { keys } from "../../keys.ts";
import { type Announcement, announce } from "../../notices/announce.ts";
import { timerRemoval } from "../../task/change.ts";
import { type News, newsFormat, newsTimer } from "./news.ts";

const page = 256;

/** Publishes a page of news, oldest first. Each has its stamp as its key, so a second try publishes nothing twice. */
export const publishNews: Chore = async (parts) => {
  const { reader, committer, lookup } = parts;
  const index = keys.questionNews;
  const listed = await reader.range({ index, limit: page });
  const announcements = listed.map(async ({ member, score }): Promise<Announcement> => {
    const { v, topic, about, json } = JSON.parse(member) as News;
    checkFormat("the news of a question", v, newsFormat);
    // The news matters more than its task, which only keeps a workflow that asks from answering its own notices.
    const found = about === undefined ? undefined : await lookup.find(about).catch(() => undefined);
    return { topic, key: String(score), data: json, about: found?.task.record };
  });
  await announce(parts, await Promise.all(announcements));
  const members = listed.map(({ member }) => member);
  if (members.length > 0) await committer.commit({ guards: [], writes: [{ op: "remove", index, members }] });
  await committer.commit({ guards: [{ on: "size", index, atMost: 0 }], writes: [timerRemoval(newsTimer, "")] });
};

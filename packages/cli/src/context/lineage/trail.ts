import { quote, ReachError } from "@agent-reach/protocol";
import type { ContextEntry } from "@agent-reach/sdk";
import { toJson } from "../../output/json.ts";
import { printable } from "../../output/printable.ts";
import { facts } from "../../output/table.ts";
import { formatMoment } from "../../output/times.ts";
import { type Finder, readable } from "./finder.ts";
import type { Caption, Link } from "./link.ts";
import { drawTree } from "./tree.ts";

/** An entry's ancestors that it could have the text from, past parents that do not have it. */
interface Upstream {
  /** One that has it. An agent may have read it there, as in an assembled prompt. */
  earlier?: Link | undefined;
  /** One that is hidden or erased, and so may have it. */
  unreadable?: Link | undefined;
}

/** An entry that has the text, though none of its parents is seen to. */
interface Origin extends Upstream {
  entry: ContextEntry;
}

export interface Trail {
  sought: string;
  origins: Origin[];
  /** All that have the text, oldest first. */
  carriers: ContextEntry[];
  passageOf: Caption;
}

const isUnreadable = (link: Link): boolean => link.hidden || link.erasedAt !== undefined;

/** `links` come oldest first. No content is kept. */
export async function followTrail(links: AsyncIterable<Link>, sought: string, find: Finder): Promise<Trail> {
  const passages = new Map<string, string>();
  const passed = new Map<string, Upstream & { link: Link }>();
  const origins: Origin[] = [];
  const carriers: ContextEntry[] = [];
  for await (const whole of links) {
    const link = { ...whole, content: undefined };
    const parents = link.parents.flatMap((id) => passed.get(id) ?? []);
    const parentThat = (holds: (parent: Link) => boolean) => parents.find((parent) => holds(parent.link))?.link;
    const carrier = parentThat(({ id }) => passages.has(id));
    const earlier = carrier ?? parents.find((parent) => parent.earlier)?.earlier;
    const unreadable = parentThat(isUnreadable) ?? parents.find((parent) => parent.unreadable)?.unreadable;
    passed.set(link.id, { link, earlier, unreadable });

    if (link.hidden || link.erasedAt) continue;
    const passage = find(readable(toJson(whole.content))) ?? find(link.summary);
    if (passage === undefined) continue;
    passages.set(link.id, passage);
    carriers.push(link);
    if (!carrier) origins.push({ entry: link, earlier, unreadable });
  }
  if (carriers.length === 0)
    throw notFound(
      [...passed.values()].map(({ link }) => link),
      sought,
    );
  return { sought, origins, carriers, passageOf: ({ id }) => passages.get(id) ?? "" };
}

function notFound(links: readonly Link[], sought: string): ReachError {
  const unread = links.filter(isUnreadable).length;
  const next = unread > 0 ? `it may be in the ${unread} hidden or erased` : "give it as the entry has it";
  const message = `${quote(sought)} is in no entry of this lineage (${links.length - unread} read); ${next}`;
  return new ReachError("NOT_FOUND", message);
}

export function describeTrail({ sought, origins, carriers, passageOf }: Trail): string {
  const described = origins.map(({ entry, earlier, unreadable }) => {
    const known = facts({
      agent: entry.author,
      entry: entry.id,
      type: entry.type,
      summary: entry.summary,
      task: entry.taskId,
      trace: entry.traceId,
      written: formatMoment(entry.createdAt),
      passage: passageOf(entry),
    });
    const doubts = [
      earlier && `Its ancestor ${earlier.id} has it too, and it may have been read from there.`,
      unreadable &&
        `It builds on the ${unreadable.hidden ? "hidden" : "erased"} entry ${unreadable.id}, which could be the true source.`,
    ];
    return [known, ...doubts].filter(Boolean).join("\n");
  });
  const where = origins.length === 1 ? "this entry" : `these ${origins.length} entries`;
  const heading = `${printable(quote(sought))} first appears in ${where}:`;
  return [heading, ...described, "How it travelled:", drawTree(carriers, passageOf, "PASSAGE")].join("\n\n");
}

/** The trail as `--json` shows it. */
export function trailData({ origins, carriers, passageOf }: Trail): object {
  const brief = (entry: ContextEntry): object => {
    const { id, type, author, taskId, traceId, createdAt, parents } = entry;
    return { id, type, author, taskId, traceId, createdAt, parents, passage: passageOf(entry) };
  };
  return {
    origins: origins.map(({ entry, earlier, unreadable }) => {
      return { ...brief(entry), earlierAncestor: earlier?.id, unreadableAncestor: unreadable?.id };
    }),
    carriers: carriers.map(brief),
  };
}

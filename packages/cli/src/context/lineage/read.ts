// A lineage can hold more than memory does, so each content is let go before the next is fetched, and no file is.
import type { Mesh } from "@agent-reach/sdk";
import { fillIn, JsonText } from "@agent-reach/sdk/verbatim";
import { excerpt } from "../../output/table.ts";
import type { Link } from "./link.ts";

type Walked = ReturnType<Mesh["context"]["walk"]> extends AsyncIterable<infer Each> ? Each : never;
type Content = NonNullable<Walked["content"]>;

/** Of a longer content a drawing reads only the start, in which files cannot be described. */
const maxDescribedBytes = 64 * 1024;

/** Each with its whole content, in which files are described. */
export async function* readWhole({ context }: Mesh, id: string, down?: boolean): AsyncGenerator<Link, void> {
  for await (const link of context.walk(id, { down })) {
    yield link.content ? { ...link, content: new JsonText(await described(link.content)) } : link;
  }
}

/** One that has no summary has the start of its content. */
export async function readOutline({ context }: Mesh, id: string, down?: boolean): Promise<Link[]> {
  const outline: Link[] = [];
  for await (const link of context.walk(id, { down, content: false })) outline.push(link);
  if (!outline.some(lacksSummary)) return outline;
  const links: Link[] = [];
  for await (const link of context.walk(id, { down })) {
    const content = link.content && lacksSummary(link) ? await startOf(link.content) : undefined;
    links.push(link.hidden ? link : { ...link, content });
  }
  return links;
}

/** The start of one entry's content. A walk down begins with the entry itself, and asks for no more until it is told to. */
export async function readStart({ context }: Mesh, id: string): Promise<JsonText | undefined> {
  for await (const { content } of context.walk(id, { down: true })) return content && startOf(content);
  return undefined;
}

export function lacksSummary({ summary, erasedAt }: Link): boolean {
  return summary === "" && !erasedAt;
}

async function startOf(content: Content): Promise<JsonText> {
  return new JsonText(excerpt(await (content.bytes > maxDescribedBytes ? content.start() : described(content))));
}

async function described({ files, json }: Content): Promise<string> {
  return fillIn(await json(), new Map(files.map(({ pointer, ...facts }) => [pointer, JSON.stringify(facts)])));
}

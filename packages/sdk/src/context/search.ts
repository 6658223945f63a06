import { SearchService } from "@agent-reach/protocol/search";
import { checkOptions, date, flag, id, integer, name, oneOrMore, type Rules, text } from "../values/options.ts";
import type { ContextEntry, EntryType } from "./entry.ts";
import type { ContextParts } from "./parts.ts";
import type { ReadOptions } from "./reader.ts";

/** An entry must pass all that are given. */
export interface SearchFilter extends ReadOptions {
  /** Any of them. */
  type?: EntryType | readonly EntryType[] | undefined;
  /** All of them. */
  tag?: string | readonly string[] | undefined;
  /** Its author. */
  agent?: string | undefined;
  project?: string | undefined;
  /** The id of the trace in which it was written. */
  traceId?: string | undefined;
  /** The id of an entry that it builds on directly. */
  parent?: string | undefined;
  /** It was written at this time or later. */
  since?: Date | undefined;
  /** It was written before this time. */
  until?: Date | undefined;
  /** 20 by default; at most 1,000. A page of large entries has fewer. */
  limit?: number | undefined;
  /** The `next` of the page before, with the same query and filters. */
  page?: string | undefined;
}

export interface SearchPage {
  /** The best first, and the newest first among equals. */
  entries: ContextEntry[];
  /** Absent on the last page. */
  next?: string | undefined;
  /** For a person: nothing was found, and a `type` looks like a misspelt known one. */
  warning?: string | undefined;
}

export interface Searching {
  /** Finds entries by their words, in English or Chinese. The query is plain text; an empty one lists the newest. */
  search(query?: string, filters?: SearchFilter): Promise<SearchPage>;
}

const filterRules: Rules<SearchFilter> = {
  type: oneOrMore(name),
  tag: oneOrMore(name),
  agent: name,
  project: name,
  traceId: id,
  parent: id,
  since: date,
  until: date,
  limit: integer(1, 1_000),
  page: text,
  content: flag,
};

export function searching({ connection, reader }: ContextParts): Searching {
  return {
    async search(query = "", filters = {}) {
      text("the query of context.search", query);
      checkOptions("context.search", filters, filterRules);
      const { type = [], tag = [], agent, project, traceId, parent, since, until, limit, page, content } = filters;
      const filter = {
        types: [type].flat(),
        tags: [tag].flat(),
        author: agent,
        project,
        traceId,
        parentId: parent,
        sinceMs: since && BigInt(since.getTime()),
        untilMs: until && BigInt(until.getTime()),
      };
      const request = { query, filter, limit, page, omitContent: content === false };
      const found = await connection.unary(SearchService.method.searchEntries, request, {
        principal: connection.reader(),
      });
      const entries = (await reader.show(found.entries)) as ContextEntry[];
      return { entries, next: found.next || undefined, ...(found.warning && { warning: found.warning }) };
    },
  };
}

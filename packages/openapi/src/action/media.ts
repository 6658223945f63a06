import { type Members, membersOf } from "../document/data.ts";

export interface Media {
  /** As the document has it, with any parameters. */
  declared: string;
  /** In lower case, without them. */
  type: string;
  fields: Members;
}

export const mediaOf = (content: unknown): Media[] =>
  Object.entries(membersOf(content)).map(([declared, fields]) => ({
    declared: declared.trim(),
    type: (declared.split(";")[0] as string).trim().toLowerCase(),
    fields: membersOf(fields),
  }));

/** Plain JSON before its varieties. */
export const jsonAmong = (media: readonly Media[]): Media | undefined =>
  media.find(({ type }) => type === "application/json") ?? media.find(({ type }) => /^[^*]+[/+]json$/.test(type));

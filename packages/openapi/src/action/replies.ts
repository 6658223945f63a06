// What an operation's successful replies mean for its action.
import { type Members, membersOf } from "../document/data.ts";
import type { Operation } from "../document/operations.ts";
import { resolved } from "../document/references.ts";
import { jsonAmong, type Media, mediaOf } from "./media.ts";

/** The forms that each may take. */
export function repliesOf(root: Members, { fields }: Operation): Media[][] {
  const successes = Object.entries(membersOf(fields.responses)).filter(([status]) => status.startsWith("2"));
  return successes.map(([, reply]) => mediaOf(resolved(root, reply).content));
}

/** The bridge asks for plain JSON by itself, and a service that has only a variety of it may refuse that. */
export function acceptOf(replies: readonly Media[][]): string | undefined {
  const json = jsonAmong(replies.flat());
  return json?.type === "application/json" ? undefined : json?.declared;
}

/** Undefined unless every reply is JSON with a schema, or empty. */
export function outputOf(replies: readonly Media[][]): unknown {
  const schemas = replies.map((media) => (media.length === 0 ? { type: "null" } : jsonAmong(media)?.fields.schema));
  if (schemas.includes(undefined) || replies.every((media) => media.length === 0)) return undefined;
  return schemas.length === 1 ? schemas[0] : { anyOf: schemas };
}

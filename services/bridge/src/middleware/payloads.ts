import { fromJson, toJson } from "@agent-reach/config/expressions";
import { JsonText } from "@agent-reach/sdk/verbatim";

export const valueIn = ({ text, attachments }: JsonText): unknown => fromJson(text, attachments);

export function jsonTextOf(value: unknown, what: string): JsonText {
  const { text, attachments } = toJson(value, what);
  const stranger = attachments.find((leaf) => !(leaf.value instanceof Blob || leaf.value instanceof Uint8Array));
  if (stranger) throw new Error(`${what}${stranger.pointer} is not JSON; give plain data`);
  return new JsonText(text, attachments);
}

import { inlineJsonOf, type PayloadData, toPayload, unpackPayload } from "@agent-reach/protocol";

/** `facts`, with a stored payload as one more member. That goes in as the text that it is, and blobs stay where they are. */
export function wrapPayload(facts: object, name: string, packed: string): PayloadData {
  const inner = unpackPayload(packed);
  const attachments = inner.attachments?.map((one) => ({ ...one, pointer: `/${name}${one.pointer}` }));
  if (inner.body.case !== "blob") return { ...toPayload(withMember(facts, name, inlineJsonOf(inner))), attachments };
  const { blob, prefix = "", suffix = "" } = inner.body.value;
  const opening = withMember(facts, name, prefix).slice(0, -1);
  return { body: { case: "blob", value: { blob, prefix: opening, suffix: `${suffix}}` } }, attachments };
}

/** `object` must have a member already. */
export function withMember(object: object, name: string, json: string): string {
  return `${JSON.stringify(object).slice(0, -1)},"${name}":${json}}`;
}

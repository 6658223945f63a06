// Routers do not open a payload that names blobs, so the agent applies a plain JSON Schema to it in their stead.
import { compileSchema, quote, ReachError, type SchemaCheck } from "@agent-reach/protocol";
import { roles, showPayload } from "../payloads/receive.ts";
import { attach } from "../values/attachments.ts";
import { JsonText } from "../values/json.ts";
import type { Side } from "./schema.ts";

/** Throws if the value does not fit. */
export type UnopenedCheck = (value: JsonText) => void;

/** The schema is compiled when it is first needed, which for most agents is never. To it, bytes are a string. */
export function unopenedCheck(capability: string, side: Side, schemaJson: string): UnopenedCheck {
  const { what, malformed } = roles[side];
  let check: SchemaCheck | undefined;
  return ({ text, attachments }) => {
    check ??= compileSchema(`the ${side} schema of ${quote(capability)}`, schemaJson);
    const asStrings = attachments.map(({ pointer }) => ({ pointer, value: "" }));
    const parsed = showPayload(JSON.parse, roles[side], new JsonText(text));
    const problem = check(attach(what, parsed, asStrings, malformed), side);
    if (problem) throw new ReachError(malformed, `${what} does not fit its schema: ${problem}`);
  };
}

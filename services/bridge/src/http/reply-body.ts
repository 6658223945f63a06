import { maxJsonDepth } from "@agent-reach/protocol";
import { JsonText } from "@agent-reach/sdk/verbatim";
import { excerptOf } from "./excerpt.ts";
import { type Answer, allOf } from "./exchange.ts";
import { HttpFailure } from "./failure.ts";
import { decoded, isJson, mediaTypeOf } from "./media.ts";
import type { Scrubber } from "./scrubber.ts";

const jsonType = /[/+]json$/;
const textType = /^text\/|[/+-](xml|yaml|javascript|urlencoded)$|^$/;

export async function wholeBody(answer: Answer, maxBytes: number, scrubber: Scrubber): Promise<JsonText> {
  const bytes = await allOf(answer.chunks(maxBytes));
  if (bytes.length === 0) return new JsonText("null");
  const type = mediaTypeOf(answer);
  const claimsJson = jsonType.test(type);
  const text = claimsJson || textType.test(type) ? decoded(bytes, answer) : undefined;
  if (text !== undefined && (claimsJson || type === "") && isJson(text))
    return new JsonText(scrubber.json(text.trim()));
  if (claimsJson) {
    if (text?.trim() === "") return new JsonText("null");
    throw notJson("the reply", text ?? bytes.toString(), answer, scrubber);
  }
  if (text !== undefined) return new JsonText(JSON.stringify(scrubber.text(text)));
  const file = new Blob([scrubber.bytes(bytes)], { type: scrubber.text(answer.headers["content-type"] ?? "") });
  return new JsonText("null", [{ pointer: "", value: file }]);
}

export function notJson(what: string, text: string, { origin, status }: Answer, scrubber: Scrubber): HttpFailure {
  const message = `${what} of ${origin} is not the JSON that its Content-Type says, or nests over ${maxJsonDepth} levels`;
  const details = { status, body: excerptOf(text, scrubber) };
  return new HttpFailure("INVALID_OUTPUT", message, { outcome: "done", passing: false, details });
}

import { ReachError } from "@agent-reach/protocol";
import { JsonText, stringifyWith } from "@agent-reach/sdk/verbatim";
import { describeFiles } from "../files/save.ts";
import { failureData } from "./failure.ts";
import { printableJson } from "./printable.ts";
import { print } from "./streams.ts";

const maxShownLength = 64 * 1024;

/** As `JSON.stringify`, but a payload is written as it came: parsed, 2^64+1 would lose digits and 1.0 its type. */
export function toJson(value: unknown): string {
  return stringifyWith(value, (part) => {
    if (part instanceof JsonText) return describeFiles(part);
    return part instanceof ReachError ? JSON.stringify(failureData(part)) : undefined;
  });
}

/** JSON has line ends only between its tokens, so they can go. */
export function toJsonLine(value: unknown): string {
  return toJson(value).replace(/[\r\n]\s*/g, "");
}

/** A payload among other facts, for people. One that no terminal could show is cut. */
export function toShownJson(value: unknown): string {
  const line = toJsonLine(value);
  if (line.length <= maxShownLength) return line;
  return `${[...line.slice(0, 2000)].slice(0, 1000).join("")}… (${Buffer.byteLength(line)} bytes; --json gives all)`;
}

/** A program gets every byte as it is. A terminal gets the same value, with what it would act on escaped. */
function printJsonText(json: string): Promise<void> {
  return print(process.stdout.isTTY ? printableJson(json) : json);
}

export function printJson(value: unknown): Promise<void> {
  return printJsonText(toJson(value));
}

/** One item of a stream, as JSON Lines. */
export function printJsonLine(value: unknown): Promise<void> {
  return printJsonText(toJsonLine(value));
}

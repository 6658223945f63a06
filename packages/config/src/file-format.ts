import { entryOf } from "./fields/mapping.ts";
import { wholeNumber } from "./fields/scalars.ts";
import type { Report } from "./source/problems.ts";
import type { Mapping } from "./source/tree.ts";

/** The newest `format` that a document in a file may state. One that states none has format 1, in every release. */
const fileFormat = 1;

const anyFormat = wholeNumber(1, 1_000_000);

export const formatSchema = {
  description: "The version of the format that this document is written in.",
  ...wholeNumber(1, fileFormat).schema,
  default: 1,
};

/** The document less its `format`. Undefined if that was reported: its other fields may then mean anything. */
export function withoutFormat(document: Mapping, report: Report): Mapping | undefined {
  const stated = entryOf(document, "format");
  if (!stated) return document;
  const format = anyFormat.read(stated.value, "format", report);
  if (format === undefined) return undefined;
  if (format > fileFormat) {
    const message = `this document has format ${format}, and this release knows up to ${fileFormat}; upgrade agent-reach`;
    return report(stated.value.at, message);
  }
  return { ...document, entries: new Map([...document.entries].filter(([, entry]) => entry !== stated)) };
}

import { list } from "../fields/collections.ts";
import { described, type Field } from "../fields/field.ts";
import { payload } from "../fields/payload.ts";

const maxExamples = 32;
const maxExampleBytes = 4096;

const example: Field<string> = {
  ...payload,
  read(value, what, report) {
    const json = payload.read(value, what, report);
    const bytes = Buffer.byteLength(json ?? "");
    if (bytes <= maxExampleBytes) return json;
    return report(value.at, `${what} is ${bytes} bytes as JSON, and the limit is ${maxExampleBytes}; shorten it`);
  },
};

/** Each as JSON text, as on an agent's card. */
export const examples = described(
  "Requests in plain words, or sample inputs, by which it is found.",
  list(example, maxExamples),
);

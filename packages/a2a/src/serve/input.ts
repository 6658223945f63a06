// How a message's parts become a capability's input, or a question's answer.
import type { Part } from "@a2a-js/sdk";
import { ContentTypeNotSupportedError, RequestMalformedError } from "@a2a-js/sdk/errors";
import { isObject, quote } from "@agent-reach/protocol";
import type { JsonSchema } from "@agent-reach/sdk";
import { JsonText } from "@agent-reach/sdk/verbatim";
import { type Content, contentOf } from "../parts.ts";
import { type Field, type Shape, shapeOf, takesFiles, textFieldOf } from "./shape.ts";

const words = new Map([
  ["yes", true],
  ["true", true],
  ["no", false],
  ["false", false],
]);

export function inputOf(parts: readonly Part[], schema: JsonSchema | undefined): unknown {
  return valueIn(contentOf(parts), shapeOf(schema), "the input");
}

/** Where any answer will do, text is a string, as a person would give it. */
export function answerOf(parts: readonly Part[], schema: JsonSchema | undefined): unknown {
  const content = contentOf(parts);
  const shape = shapeOf(schema);
  if (content.files.length > 0) throw new ContentTypeNotSupportedError("an answer holds no file; send text or data");
  const plain = content.data.length === 0 && shape.kinds.has("anything");
  return plain ? content.texts.join("\n") : valueIn(content, shape, "the answer");
}

function valueIn({ texts, data, files }: Content, shape: Shape, what: string): unknown {
  const text = texts.join("\n");
  if (data.length === 0 && files.length === 0) return fromText(text, shape, what);
  if (text === "" && data.length === 1 && files.length === 0) return data[0];
  if (text === "" && data.length === 0 && takesFiles(shape)) {
    if (shape.kinds.has("files")) return files.map(bytesOf);
    if (files.length === 1) return files.map(bytesOf)[0];
  }

  const value = new Map<string, unknown>();
  const put = (name: string, member: unknown): void => {
    if (value.has(name)) throw new RequestMalformedError(`two parts give the field ${quote(name)}; send it once`);
    value.set(name, member);
  };
  const unfilled = (): Field[] => shape.fields.filter(({ name }) => !value.has(name));
  for (const members of data) {
    if (!isObject(members)) {
      throw new RequestMalformedError("a data part that is no object must be the only part of its message");
    }
    for (const [name, member] of Object.entries(members)) put(name, member);
  }
  if (files.length > 0) {
    const placed = shape.open ? [["files", files] as const] : placeFiles(files, unfilled(), what);
    for (const [name, member] of placed) put(name, member);
  }
  if (text !== "") {
    const name = shape.open ? "text" : textFieldOf(unfilled(), true)?.name;
    if (name === undefined) {
      throw new ContentTypeNotSupportedError(
        `no one field of ${what} is left for the message's text; leave it out, and give each field in a data part`,
      );
    }
    put(name, text);
  }
  return Object.fromEntries(value);
}

/** Text is read as JSON only where it has no place as text, so words that are passed on can never set other fields. */
function fromText(text: string, shape: Shape, what: string): unknown {
  if (shape.open) return { text };
  if (shape.kinds.has("text")) return text;
  const field = textFieldOf(shape.fields);
  if (field) return { [field.name]: text };
  const word = shape.kinds.has("boolean") ? words.get(text.trim().toLowerCase()) : undefined;
  if (word !== undefined) return word;
  try {
    JSON.parse(text);
    return new JsonText(text.trim());
  } catch {
    const required = shape.fields.filter((one) => one.required).map(({ name }) => quote(name));
    const [wanted, advice] = shape.kinds.has("boolean")
      ? ["yes or no", 'write just "yes" or "no"']
      : ["JSON", "send it as a data part, or write the JSON as the text"];
    throw new ContentTypeNotSupportedError(
      `${what} must be ${wanted}${required.length > 0 ? ` with ${required.join(", ")}` : ""}, ` +
        `and ${quote(text)} is not; ${advice}`,
    );
  }
}

/** One to each field for a file, in the schema's order with the required first, and the rest to a list of files. */
function placeFiles(files: Content["files"], fields: readonly Field[], what: string): [string, unknown][] {
  const declared = fields.filter(takesFiles);
  // `z.instanceof(File)` has no form in JSON Schema.
  const able =
    declared.length > 0 ? declared : fields.filter(({ kinds, required }) => required && kinds.has("anything"));
  const single = able.filter(({ kinds }) => !kinds.has("files")).sort((a, b) => +b.required - +a.required);
  const list = able.find(({ kinds }) => kinds.has("files"));
  if (files.length > single.length && !list) {
    const room = single.length === 0 ? "no file" : `${single.length} of the message's ${files.length} files`;
    throw new ContentTypeNotSupportedError(`the schema of ${what} has room for ${room}`);
  }
  const bytes = files.map(bytesOf);
  const placed = single.slice(0, bytes.length).map(({ name }, at): [string, unknown] => [name, bytes[at]]);
  return list && bytes.length > single.length ? [...placed, [list.name, bytes.slice(single.length)]] : placed;
}

function bytesOf(file: Content["files"][number]): File {
  if (file instanceof File) return file;
  throw new ContentTypeNotSupportedError(
    `the gateway fetches no URL, such as ${quote(file.url)}; send the bytes as "raw"`,
  );
}

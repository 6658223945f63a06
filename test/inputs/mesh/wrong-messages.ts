// Spoils any message by what its descriptor says, so that a new field is covered as soon as it is declared.
import { create, type DescField, type DescMessage, ScalarType } from "@bufbuild/protobuf";
import fc from "fast-check";
import { oddText, oddTexts, spoilText } from "../damage.ts";

/** Past this, the one message that holds itself has nothing new. */
const maxDepth = 5;

/** Every field, with those that lead to it. */
export function pathsOf(message: DescMessage, above: DescField[] = []): DescField[][] {
  return message.fields.flatMap((field) => {
    const path = [...above, field];
    const deeper = field.message && path.length < maxDepth && !above.includes(field);
    return [path, ...(deeper ? pathsOf(field.message, path) : [])];
  });
}

const int32s = [0, 1, 2, 101, 1001, 2 ** 31 - 1];
const int64s = [...int32s, 2 ** 31, 2 ** 32, 2 ** 42, 8.64e15 + 1, 2 ** 53].map(BigInt).concat(2n ** 63n - 1n);
const numbers = {
  [ScalarType.BOOL]: [true, false],
  [ScalarType.INT32]: [...int32s, -1, -(2 ** 31)],
  [ScalarType.UINT32]: [...int32s, 2 ** 31, 2 ** 32 - 1],
  [ScalarType.INT64]: [...int64s, -1n, -(2n ** 42n), -(2n ** 63n)],
  [ScalarType.UINT64]: [...int64s, 2n ** 64n - 1n],
  [ScalarType.DOUBLE]: [0, 0.5, -1, 2, 5e-324, 1e308, Number.NaN, Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY],
  [ScalarType.BYTES]: [0, 1, 16, 32, 33, 600_000].map((length) => Buffer.alloc(length, 7)),
};

const base64 = (text: string) => Buffer.from(text).toString("base64url");
const cursorPart = fc.oneof(oddText, fc.constantFrom(1, -1, 0.5, 1e19, "a", "1.0.0", null));
/** In the forms that lists use. */
const forgedCursor = fc.oneof(
  fc.array(cursorPart, { minLength: 1, maxLength: 3 }).map((parts) => base64(JSON.stringify(parts))),
  fc.tuple(cursorPart, fc.constantFrom(..." .:/"), cursorPart).map((parts) => parts.join("")),
  oddText.map(base64),
);
const oddJson = fc.oneof(
  oddText.map((text) => JSON.stringify({ [text]: text })),
  fc.constant("[".repeat(200) + "]".repeat(200)),
);

/** What the mesh holds, and what it would take. */
export interface Known {
  /** Real ids and names, of every kind. */
  names: string[];
  /** A valid value for a field of this name, if one is known. */
  fitting(field: DescField): string | undefined;
}

/** Gives a new value in place of one that may be undefined. */
function edits(field: DescField, known: Known): fc.Arbitrary<(old) => unknown> {
  const always = (values: fc.Arbitrary<unknown>) => values.map((value) => () => value);
  if (field.message)
    return fc.constantFrom(
      () => undefined,
      () => create(field.message),
      (old) => old,
    );
  if (field.enum) return always(fc.constantFrom(-1, 99, ...field.enum.values.map(({ number }) => number)));
  if (field.scalar !== ScalarType.STRING) return always(fc.constantFrom(...numbers[field.scalar]));
  const valid = (old) => old || (known.fitting(field) ?? "a");
  return fc.oneof(
    always(oddText),
    always(fc.constantFrom("a\0b", incompressible)),
    always(fc.constantFrom(...known.names)),
    fc.constant(valid),
    spoilText.map((spoil) => (old) => spoil(valid(old))),
    ...(/page|^after$/.test(field.name) ? [{ weight: 3, arbitrary: always(forgedCursor) }] : []),
    ...(/json$/.test(field.name) ? [always(oddJson)] : []),
  );
}

/** Too long for an index of Postgres, which compresses what it can. */
const incompressible = Array.from({ length: 3000 }, (_, at) => ((at * 2654435761) % 2 ** 32).toString(36)).join("");

function read(holder, { oneof, localName }: DescField) {
  if (!oneof) return holder[localName];
  return holder[oneof.localName].case === localName ? holder[oneof.localName].value : undefined;
}

function write(holder, { oneof, localName }: DescField, value) {
  if (oneof) holder[oneof.localName] = value === undefined ? { case: undefined } : { case: localName, value };
  else holder[localName] = value;
}

/** The message that a field holds, or the first of its list. It is made if there is none. */
function enter(holder, field: DescField) {
  const isList = field.fieldKind === "list";
  const inner = (isList ? read(holder, field)[0] : read(holder, field)) ?? create(field.message);
  write(holder, field, isList ? [inner, ...read(holder, field).slice(1)] : inner);
  return inner;
}

/** Each changes one field of a message in place. */
export function fieldEdits(message: DescMessage, known: Known): fc.Arbitrary<(request) => void> {
  const each = pathsOf(message).map((path) => {
    const field = path.at(-1);
    const counts = fc.constantFrom(1, 1, 1, 1, 0, 2, 33, 1001);
    const keys = fc.constantFrom("k", "k", ...oddTexts);
    return fc.tuple(edits(field, known), counts, keys).map(([edit, count, key]) => (request) => {
      const holder = path.slice(0, -1).reduce(enter, request);
      const old = read(holder, field);
      if (field.fieldKind === "map") return write(holder, field, { [key]: edit("v") });
      if (field.fieldKind !== "list") return write(holder, field, edit(old));
      const item = edit(old[0]) ?? create(field.message);
      write(holder, field, Array(item.length > 300 ? 1 : count).fill(item));
    });
  });
  return each.length > 0 ? fc.oneof(...each) : fc.constant(() => {});
}

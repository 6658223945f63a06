// A plugin for `buf generate`. It writes a function to encode, and one to decode, each message that every task
// passes through. The library's own go through all messages with the same code, which V8 cannot specialise.
import { buffer } from "node:stream/consumers";
import { create, createFileRegistry, fromBinary, ScalarType, toBinary } from "@bufbuild/protobuf";
import { WireType } from "@bufbuild/protobuf/wire";
import {
  CodeGeneratorRequestSchema,
  CodeGeneratorResponse_Feature,
  CodeGeneratorResponseSchema,
  FeatureSet_FieldPresence,
  FileDescriptorSetSchema,
} from "@bufbuild/protobuf/wkt";

const frameNames = [
  ...["ExchangeRequest", "ExchangeResponse", "AttachRequest", "AttachResponse"].map((name) => `router.v1.${name}`),
  "history.v1.ArchiveTasksRequest",
];
/** Cards and vitals are rare, and go on to the registry, which may know fields that a router does not. */
const isLeftToLibrary = (message) => message.typeName.startsWith("agentreach.registry.");

/** `method` is that of both `FrameReader` and `FrameWriter`. */
const scalars = {
  [ScalarType.STRING]: { method: "string", zero: '""', wireType: WireType.LengthDelimited },
  [ScalarType.BOOL]: { method: "bool", zero: "false", wireType: WireType.Varint },
  [ScalarType.INT32]: { method: "int32", zero: "0", wireType: WireType.Varint },
  [ScalarType.UINT32]: { method: "uint32", zero: "0", wireType: WireType.Varint },
  [ScalarType.INT64]: { method: "int64", zero: "0n", wireType: WireType.Varint },
  [ScalarType.UINT64]: { method: "uint64", zero: "0n", wireType: WireType.Varint },
  [ScalarType.DOUBLE]: { method: "double", zero: "0", wireType: WireType.Bit64 },
};

function scalarOf(field) {
  const scalar = scalars[field.enum ? ScalarType.INT32 : field.scalar];
  if (!scalar) throw new Error(`${field} has a type that frames cannot carry; add it to "scalars" and to FrameWriter`);
  return scalar;
}

const tagOf = (number, wireType = WireType.LengthDelimited) => number * 8 + wireType;
const hasZero = (field) => field.presence === FeatureSet_FieldPresence.IMPLICIT;
const indented = (lines) => lines.map((line) => `  ${line}`);
const block = (head, lines) => (lines.length === 1 ? [`${head} ${lines[0]}`] : [`${head} {`, ...indented(lines), "}"]);
const delimited = (field, lines) => [`const start = w.tag(${tagOf(field.number)}).begin();`, ...lines, "w.end(start);"];

function writeValue(field, value) {
  const { message, number } = field;
  if (!message) return [`w.tag(${tagOf(number, scalarOf(field).wireType)}).${scalarOf(field).method}(${value});`];
  if (!isLeftToLibrary(message)) return delimited(field, [`write${message.name}(w, ${value});`]);
  return [`w.tag(${tagOf(number)}).bytes(toBinary(${message.name}Schema, create(${message.name}Schema, ${value})));`];
}

function writeField(field) {
  const value = `m.${field.localName}`;
  if (field.oneof) {
    const oneof = `m.${field.oneof.localName}`;
    return block(`if (${oneof}?.case === "${field.localName}")`, writeValue(field, `${oneof}.value`));
  }
  if (field.fieldKind === "map") {
    if (field.mapKey !== ScalarType.STRING || field.scalar !== ScalarType.STRING) {
      throw new Error(`${field} is a map that frames cannot carry; use strings, or add its kind here`);
    }
    const entry = delimited(field, [`w.tag(${tagOf(1)}).string(key);`, `w.tag(${tagOf(2)}).string(value);`]);
    return block(`if (${value}) for (const [key, value] of Object.entries(${value}))`, entry);
  }
  if (field.fieldKind === "list") {
    const each = `for (const item of ${value})`;
    if (!field.packed) return block(`if (${value}) ${each}`, writeValue(field, "item"));
    return block(`if (${value}?.length)`, delimited(field, [`${each} w.${scalarOf(field).method}(item);`]));
  }
  const tests = [`${value} != null`];
  // A double's negative zero is sent.
  if (hasZero(field) && field.scalar === ScalarType.DOUBLE) tests.push(`!Object.is(${value}, 0)`);
  else if (hasZero(field)) tests.push(`${value} !== ${scalarOf(field).zero}`);
  return block(`if (${tests.join(" && ")})`, writeValue(field, value));
}

/** A message that comes twice is merged into the `earlier` one. */
function readValue(field, earlier) {
  const { message } = field;
  // The library's reader gives a string only where there is no BigInt.
  if (!message) return `r.${scalarOf(field).method}()${scalarOf(field).zero === "0n" ? " as bigint" : ""}`;
  const into = earlier ? `, ${earlier}` : "";
  return isLeftToLibrary(message)
    ? `r.message(${message.name}Schema${into})`
    : `read${message.name}(r, r.uint32()${into})`;
}

function readField(field) {
  const value = `m.${field.localName}`;
  if (field.oneof) {
    const oneof = `m.${field.oneof.localName}`;
    const earlier = `${oneof}.case === "${field.localName}" ? ${oneof}.value : undefined`;
    return `${oneof} = { case: "${field.localName}", value: ${readValue(field, earlier)} };`;
  }
  if (field.fieldKind === "map") return `r.entry(${value});`;
  if (field.fieldKind !== "list") return `${value} = ${readValue(field, value)};`;
  const push = `${value}.push(${readValue(field)});`;
  if (field.message || field.scalar === ScalarType.STRING) return push;
  return `if (tag !== ${tagOf(field.number)}) ${push} else for (const stop = r.uint32() + r.pos; r.pos < stop; ) ${push}`;
}

function emptyOf(member) {
  if (member.kind === "oneof") return "{ case: undefined }";
  if (member.fieldKind === "list") return "[]";
  if (member.fieldKind === "map") return "{}";
  return hasZero(member) ? scalarOf(member).zero : undefined;
}

function codecOf({ name, typeName, fields, members }) {
  const empty = members.filter(emptyOf).map((member) => `, ${member.localName}: ${emptyOf(member)}`);
  const cases = fields.map((field) => `case ${field.number}: ${readField(field)} break;`);
  return [
    `function write${name}(w: FrameWriter, m: MessageInitShape<typeof ${name}Schema>): void {`,
    ...indented(fields.toSorted((a, b) => a.number - b.number).flatMap(writeField)),
    "}",
    "",
    `function read${name}(r: FrameReader, length: number, earlier?: ${name}): ${name} {`,
    `  const m: ${name} = earlier ?? { $typeName: "${typeName}"${empty.join("")} };`,
    "  for (const end = r.enter(length); r.pos < end; ) {",
    "    const tag = r.wholeTag();",
    ...indented(indented(block("switch (tag >>> 3)", [...cases, "default: r.skipField(tag);"]))),
    "  }",
    "  r.leave();",
    "  return m;",
    "}",
    "",
  ];
}

function importOf(message) {
  const { name, file } = message;
  const what = isLeftToLibrary(message) ? `{ ${name}Schema }` : `type { ${name}, ${name}Schema }`;
  return `import ${what} from "./${file.name}_pb.ts";`;
}

const request = fromBinary(CodeGeneratorRequestSchema, await buffer(process.stdin));
const registry = createFileRegistry(create(FileDescriptorSetSchema, { file: request.protoFile }));
const frames = frameNames.map((name) => registry.getMessage(`agentreach.${name}`));
const reached = new Set(frames);
for (const message of reached) {
  if (!isLeftToLibrary(message)) for (const field of message.fields) if (field.message) reached.add(field.message);
}

const content = [
  "// @generated by scripts/generate-frame-codecs.mjs",
  "",
  'import { create, type MessageInitShape, toBinary } from "@bufbuild/protobuf";',
  'import type { FrameReader } from "../frames/reader.ts";',
  'import type { FrameWriter } from "../frames/writer.ts";',
  ...[...reached].map(importOf),
  "",
  "export const frameCodecs = {",
  ...frames.map(({ name, typeName }) => `  "${typeName}": { write: write${name}, read: read${name} },`),
  "};",
  "",
  ...[...reached].filter((message) => !isLeftToLibrary(message)).flatMap(codecOf),
].join("\n");
const response = create(CodeGeneratorResponseSchema, {
  supportedFeatures: BigInt(CodeGeneratorResponse_Feature.PROTO3_OPTIONAL),
  file: [{ name: "frame-codecs.ts", content }],
});
process.stdout.write(toBinary(CodeGeneratorResponseSchema, response));

import { deserializer, messageOf, ReachError } from "@agent-reach/protocol";
import type { DescMessage, DescMethod, Message } from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";

/**
 * Two bytes on the wire make a message that takes hundreds in memory, so the size of a request does not bound what it
 * decodes to. This allows ten for each task of the largest batch.
 */
const maxParts = 100_000;
/** As in the decoder, which refuses what is deeper. */
const maxDepth = 100;

/**
 * What grpc-js is given for a request, which `decoded` opens. It would answer a decoder's error with `INTERNAL` and no
 * cause, and would hold sixteen decoded frames of a stream that is not being read.
 */
export function requestDecoder({ name, input }: DescMethod): (bytes: Buffer) => () => Message {
  const deserialize = deserializer(input);
  return (bytes) => () => {
    try {
      if (bytes.length <= 2 * maxParts || partsIn(input, new BinaryReader(bytes), bytes.length, 0) <= maxParts) {
        return deserialize(bytes);
      }
    } catch (error) {
      const advice = "check that the client's stubs are made from this release's protos";
      throw new ReachError("INVALID_ARGUMENT", `the bytes are no ${input.typeName} (${messageOf(error)}); ${advice}`);
    }
    const limit = `more than the limit of ${maxParts} messages and unknown fields`;
    throw new ReachError("TOO_LARGE", `this request to ${name} holds ${limit}; send it in parts`);
  };
}

/** Throws for bytes that cannot be taken. */
export function decoded(request: unknown): Message {
  return (request as () => Message)();
}

const fieldTables = new Map<DescMessage, (DescMessage | "plain" | undefined)[]>();

/** By number. No map of the protocol holds messages. */
function fieldsOf(message: DescMessage): (DescMessage | "plain" | undefined)[] {
  let table = fieldTables.get(message);
  if (!table) {
    table = [];
    for (const field of message.fields) table[field.number] = field.message ?? "plain";
    fieldTables.set(message, table);
  }
  return table;
}

/** It stops counting once past the limit. */
function partsIn(message: DescMessage, reader: BinaryReader, end: number, depth: number): number {
  const fields = fieldsOf(message);
  let parts = 0;
  while (reader.pos < end && parts <= maxParts) {
    const [number, wireType] = reader.tag();
    const field = fields[number];
    if (field !== "plain") parts++;
    if (typeof field === "object" && depth < maxDepth) {
      parts += partsIn(field, reader, reader.uint32() + reader.pos, depth + 1);
    } else if (wireType === WireType.LengthDelimited) reader.pos = reader.uint32() + reader.pos;
    else reader.skip(wireType, number);
  }
  return parts;
}

import { deserializer, messageOf, ReachError } from "@agent-reach/protocol";
import { create, type DescMessage, type DescMethod, type Message } from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";

/**
 * Two bytes on the wire make a message that takes hundreds in memory, so the size of a request does not bound what it
 * decodes to. This allows ten for each task of the largest batch.
 */
const maxParts = 100_000;
/** As in the decoder, which refuses what is deeper. */
const maxDepth = 100;

const refusals = new WeakMap<object, ReachError>();

/** It never throws, since grpc-js would answer `INTERNAL` with no cause. What cannot be taken is given as an empty request. */
export function requestDecoder({ name, input }: DescMethod): (bytes: Buffer) => Message {
  const deserialize = deserializer(input);
  return (bytes) => {
    try {
      if (bytes.length <= 2 * maxParts || partsIn(input, new BinaryReader(bytes), bytes.length, 0) <= maxParts) {
        return deserialize(bytes);
      }
      const limit = `more than the limit of ${maxParts} messages and unknown fields`;
      return refused(input, new ReachError("TOO_LARGE", `this request to ${name} holds ${limit}; send it in parts`));
    } catch (error) {
      const advice = "check that the client's stubs are made from this release's protos";
      const message = `the bytes are no ${input.typeName} (${messageOf(error)}); ${advice}`;
      return refused(input, new ReachError("INVALID_ARGUMENT", message));
    }
  };
}

/** Throws for a request that only stands in for one. */
export function decoded<Request>(request: Request): Request {
  const refusal = refusals.get(request as object);
  if (refusal) throw refusal;
  return request;
}

function refused(input: DescMessage, refusal: ReachError): Message {
  const standIn = create(input);
  refusals.set(standIn, refusal);
  return standIn;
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

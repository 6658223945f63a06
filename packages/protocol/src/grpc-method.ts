import {
  create,
  type DescMessage,
  type DescMethod,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import type { MethodDefinition } from "@grpc/grpc-js";
import { FrameReader } from "./frames/reader.ts";
import { FrameWriter } from "./frames/writer.ts";
import { frameCodecs } from "./gen/frame-codecs.ts";

interface FrameCodec<M extends DescMessage> {
  write(writer: FrameWriter, frame: MessageInitShape<M>): void;
  read(reader: FrameReader, length: number): MessageShape<M>;
}

let writer: FrameWriter | undefined;

function codecOf<M extends DescMessage>({ typeName }: M): FrameCodec<M> | undefined {
  return (frameCodecs as Record<string, unknown>)[typeName] as FrameCodec<M> | undefined;
}

function serializer<M extends DescMessage>(schema: M): (message: MessageInitShape<M>) => Buffer {
  const codec = codecOf(schema);
  if (codec) {
    return (frame) => {
      writer ??= new FrameWriter();
      return writer.encode(codec.write, frame);
    };
  }
  return (message) => {
    const bytes = toBinary(schema, create(schema, message));
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  };
}

/** What it gives throws for bytes that are no such message. */
export function deserializer<M extends DescMessage>(schema: M): (bytes: Buffer) => MessageShape<M> {
  const codec = codecOf(schema);
  return codec ? (bytes) => codec.read(new FrameReader(bytes), bytes.length) : (bytes) => fromBinary(schema, bytes);
}

/** What grpc-js needs to serve or call a method. What is sent may be a plain object with fields left out. */
export function methodDefinition<M extends DescMethod>(
  method: M,
): MethodDefinition<MessageShape<M["input"]>, MessageShape<M["output"]>> {
  return {
    path: `/${method.parent.typeName}/${method.name}`,
    requestStream: method.methodKind === "bidi_streaming" || method.methodKind === "client_streaming",
    responseStream: method.methodKind === "bidi_streaming" || method.methodKind === "server_streaming",
    requestSerialize: serializer(method.input),
    requestDeserialize: deserializer<M["input"]>(method.input),
    responseSerialize: serializer(method.output),
    responseDeserialize: deserializer<M["output"]>(method.output),
  };
}

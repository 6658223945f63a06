// An OTLP receiver on loopback, for all three protocols. It decodes by the field numbers of OTLP's trace.proto.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { gunzipSync } from "node:zlib";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { Server, ServerCredentials } from "@grpc/grpc-js";

/** A message's values, by field number. Fixed ones are left as bytes. */
function fieldsOf(bytes: Uint8Array = new Uint8Array()) {
  const fields = {};
  for (const reader = new BinaryReader(bytes); reader.pos < reader.len; ) {
    const [number, type] = reader.tag();
    const sized = type === WireType.LengthDelimited;
    fields[number] ??= [];
    fields[number].push(
      type === WireType.Varint ? Number(reader.int64()) : Buffer.from(sized ? reader.bytes() : reader.skip(type)),
    );
  }
  return fields;
}

const hex = (values) => values?.[0].toString("hex") || undefined;
const text = (values) => values?.[0].toString() || undefined;

function attributesOf(pairs = []) {
  const entries = pairs.map(fieldsOf).map((pair) => {
    const value = fieldsOf(pair[2][0]);
    return [text(pair[1]), text(value[1]) ?? value[3]?.[0] ?? value[4]?.[0].readDoubleLE()];
  });
  return Object.fromEntries(entries);
}

function fromProtobuf(body: Uint8Array) {
  return fieldsOf(body)[1]
    .map(fieldsOf)
    .flatMap((byResource) =>
      byResource[2]
        .flatMap((byScope) => fieldsOf(byScope)[2].map(fieldsOf))
        .map((span) => ({
          traceId: hex(span[1]),
          spanId: hex(span[2]),
          tracestate: text(span[3]),
          parentId: hex(span[4]),
          name: text(span[5]),
          start: Number(span[7][0].readBigUInt64LE() / 1_000_000n),
          end: Number(span[8][0].readBigUInt64LE() / 1_000_000n),
          attributes: attributesOf(span[9]),
          links: (span[13] ?? []).map(fieldsOf).map((link) => ({ traceId: hex(link[1]), spanId: hex(link[2]) })),
          error: fieldsOf(span[15]?.[0])[3]?.[0] === 2 ? text(fieldsOf(span[15][0])[2]) : undefined,
          resource: attributesOf(fieldsOf(byResource[1][0])[1]),
        })),
    );
}

function fromJson(body: Buffer) {
  const plain = (pairs) => Object.fromEntries(pairs.map(({ key, value }) => [key, Object.values(value)[0]]));
  return JSON.parse(body.toString()).resourceSpans.flatMap(({ resource, scopeSpans }) =>
    scopeSpans
      .flatMap(({ spans }) => spans)
      .map(({ traceId, spanId, name, ...span }) => ({
        ...{ traceId, spanId, name, parentId: span.parentSpanId, tracestate: span.traceState },
        start: Number(BigInt(span.startTimeUnixNano) / 1_000_000n),
        end: Number(BigInt(span.endTimeUnixNano) / 1_000_000n),
        attributes: plain(span.attributes),
        links: span.links.map(({ traceId, spanId }) => ({ traceId, spanId })),
        error: span.status.code === 2 ? span.status.message : undefined,
        resource: plain(resource.attributes),
      })),
  );
}

export async function startReceiver() {
  const spans = [];
  const requests = [];
  const standing = { status: 200 };
  const http = createServer(async (request, response) => {
    const { headers, url } = request;
    const sent = await buffer(request);
    const body = headers["content-encoding"] === "gzip" ? gunzipSync(sent) : sent;
    const isJson = headers["content-type"] === "application/json";
    requests.push({ path: url, headers });
    if (standing.status === 200) spans.push(...(isJson ? fromJson(body) : fromProtobuf(body)));
    response.writeHead(standing.status, { "content-type": headers["content-type"] }).end(isJson ? "{}" : "");
  });
  await once(http.listen(0, "127.0.0.1"), "listening");

  const grpc = new Server();
  const path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
  const asItIs = (bytes) => bytes;
  function take({ request, metadata }, reply) {
    requests.push({ path, headers: metadata.getMap() });
    spans.push(...fromProtobuf(request));
    reply(null, Buffer.alloc(0));
  }
  grpc.register(path, take, asItIs, asItIs, "unary");
  const grpcPort = await promisify(grpc.bindAsync).call(grpc, "127.0.0.1:0", ServerCredentials.createInsecure());

  const of = (traceId: string) => spans.filter((span) => span.traceId === traceId);
  return {
    url: `http://127.0.0.1:${http.address().port}`,
    grpcUrl: `http://127.0.0.1:${grpcPort}`,
    spans,
    requests,
    standing,
    of,
    /** A trace as indented names, with siblings in alphabetical order. A span whose parent is missing says so. */
    drawing(traceId: string, outsideId?: string) {
      const all = of(traceId).sort((a, b) => a.name.localeCompare(b.name) || a.start - b.start);
      const draw = (span, indent: string): string[] => [
        indent + span.name,
        ...all.filter(({ parentId }) => parentId === span.spanId).flatMap((below) => draw(below, `${indent}  `)),
      ];
      return all
        .filter(({ parentId }) => !all.some(({ spanId }) => spanId === parentId))
        .flatMap((top) => draw(top, top.parentId === outsideId ? "" : "(orphan) "));
    },
    close() {
      http.close().closeAllConnections();
      grpc.forceShutdown();
    },
  };
}

import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import { expect, test } from "vitest";
import { RouterService } from "./gen/agentreach/router/v1/router_pb.ts";
import { file_grpc_health_v1_health } from "./gen/grpc/health/v1/health_pb.ts";
import { fileDesc, messageDesc, serviceDesc } from "./lazy-descriptors.ts";

const health = Buffer.from(toBinary(FileDescriptorProtoSchema, file_grpc_health_v1_health.proto)).toString("base64");

test("a file is decoded only when a descriptor of it is read", () => {
  const message = messageDesc(fileDesc("not a descriptor"), 0);
  expect(() => message.typeName).toThrow();
});

test("a descriptor works from its first use, and is then a plain object", () => {
  const schema = messageDesc(fileDesc(health), 0);
  expect(fromBinary(schema, toBinary(schema, create(schema, { service: "a" })))).toMatchObject({ service: "a" });
  expect(Object.getPrototypeOf(schema)).toBe(Object.prototype);
});

test("a service is its methods' parent, and each file is in a graph once", () => {
  const service = serviceDesc(fileDesc(health), 0);
  expect(service.method.check.parent).toBe(service);
  const files = new Set([RouterService.file]);
  for (const file of files) for (const dependency of file.dependencies) files.add(dependency);
  expect(new Set([...files].map(({ name }) => name)).size).toBe(files.size);
});

import { createRequire } from "node:module";
import { file_google_rpc_status } from "@agent-reach/protocol";
import { type DescFile, toBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import type { handleBidiStreamingCall, MethodDefinition, Server } from "@grpc/grpc-js";
import type * as Reflection from "@grpc/reflection";
import type { Route } from "./service.ts";

type Handler = handleBidiStreamingCall<unknown, unknown>;
type Method = MethodDefinition<unknown, unknown> & { handle: Handler };

/** Setting reflection up would be a sixth of a service's start, and few are ever asked, so the first request does it. */
export function addReflection(server: Server, routes: Route[]): void {
  let methods: Map<string, Method> | undefined;
  for (const version of ["v1", "v1alpha"]) {
    const path = `/grpc.reflection.${version}.ServerReflection/ServerReflectionInfo`;
    const method = (): Method => {
      methods ??= reflectionMethods(routes);
      return methods.get(path) as Method;
    };
    const handle: Handler = (call) => method().handle(call);
    server.register(
      path,
      handle,
      (response) => method().responseSerialize(response),
      (bytes) => method().requestDeserialize(bytes),
      "bidi",
    );
  }
}

/** By their paths. */
function reflectionMethods(routes: Route[]): Map<string, Method> {
  // Not `import()`, since a request is decoded as soon as it comes.
  const { ReflectionService }: typeof Reflection = createRequire(import.meta.url)("@grpc/reflection");
  const files = new Set<DescFile>([file_google_rpc_status, ...routes.map(({ service }) => service.file)]);
  // A set's iteration reaches what is added during it.
  for (const file of files) for (const dependency of file.dependencies) files.add(dependency);
  const fileDescriptorProtos = [...files].map(({ proto }) => Buffer.from(toBinary(FileDescriptorProtoSchema, proto)));
  // Reflection reads nothing of a package definition but its file descriptors.
  const definition = { mesh: { fileDescriptorProtos } } as unknown as ConstructorParameters<
    typeof ReflectionService
  >[0];
  const methods = new Map<string, Method>();
  new ReflectionService(definition, { services: routes.map(({ service }) => service.typeName) }).addToServer({
    addService(service, handlers) {
      for (const [name, method] of Object.entries(service)) {
        methods.set(method.path, { ...method, handle: handlers[name] as Handler });
      }
    },
  });
  return methods;
}

// All that both sides need: gRPC and the .proto files. Nothing here comes from the SDK.
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const definition = protoLoader.loadSync(["agentreach/router/v1/router.proto", "agentreach/router/v1/agent.proto"], {
  includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
  defaults: true,
});

/** A client of "RouterService" or "AgentService". */
export function dial(service) {
  const Client = grpc.loadPackageDefinition(definition).agentreach.router.v1[service];
  return new Client(process.env.REACH_URL?.split(",")[0] ?? "127.0.0.1:8478", grpc.credentials.createInsecure());
}

export const metadata = new grpc.Metadata();
const { REACH_NAMESPACE: namespace, REACH_TOKEN: token } = process.env;
if (namespace) metadata.set("reach-namespace", encodeURIComponent(namespace));
if (token) metadata.set("authorization", `Bearer ${token}`);

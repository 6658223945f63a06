export { type Authenticate, type Bearer, bearerTokenOf } from "./access/doorkeeper.ts";
export { type Permission, permissionOf, permissions } from "./access/permissions.ts";
export { checkupRoute, examinationMs } from "./checkup.ts";
export { shedDeadBuffers } from "./dead-buffers.ts";
export { type Mean, noSamples, scaled, withSamples } from "./fading-mean.ts";
export { readGatewayUrl } from "./gateway-url.ts";
export {
  checkListenOptions,
  type GrpcServer,
  isLoopback,
  type ListenOptions,
  serveGrpc,
  warnIfInTheClear,
} from "./grpc-server.ts";
export { readHostList, readWebhookHosts } from "./host-list.ts";
export { inTime } from "./in-time.ts";
export { localPeer } from "./local-peer.ts";
export { createLog, type Log } from "./log.ts";
export { Loops } from "./loops.ts";
export {
  counter,
  type Distribution,
  Durations,
  gauge,
  histogram,
  type Labels,
  type Metric,
  requestBoundsMs,
  type Sample,
} from "./metrics.ts";
export { type ModelEndpoint, readModelEndpoint } from "./model-endpoint.ts";
export { RemotePeer } from "./remote-peer.ts";
export { ServerTls } from "./server-tls.ts";
export {
  type Act,
  type Call,
  type Duplex,
  type Handler,
  type Handlers,
  type Route,
  route,
  type Service,
  serverStopping,
} from "./service.ts";
export { readLimits } from "./settings.ts";
export { sharedRun } from "./shared-run.ts";

import { type Limits, protocolVersion, ReachError } from "@agent-reach/protocol";
import type { Hello, WelcomeSchema } from "@agent-reach/protocol/stream";
import type { MessageInitShape } from "@bufbuild/protobuf";

export type Welcome = MessageInitShape<typeof WelcomeSchema>;

export function welcomeOf(hello: Hello | undefined, replica: string, limits: Limits): Welcome {
  if (hello && hello.protocolVersion > protocolVersion) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      `the client speaks protocol version ${hello.protocolVersion}, and this router up to ${protocolVersion}; upgrade the mesh`,
    );
  }
  const { heartbeatMs, leaseMs, maxInlinePayloadBytes, maxPayloadBytes, maxRpcTasks } = limits;
  return {
    protocolVersion,
    routerId: replica,
    heartbeatMs,
    leaseMs,
    maxInlinePayloadBytes,
    maxPayloadBytes,
    maxRpcTasks,
    parkAfterMs: BigInt(limits.parkAfterMs),
    maxSuspended: limits.maxSuspended,
  };
}

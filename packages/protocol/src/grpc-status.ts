import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { anyPack, anyUnpack } from "@bufbuild/protobuf/wkt";
import { Metadata, type StatusObject, status } from "@grpc/grpc-js";
import { ReachError, type Reason } from "./errors.ts";
import { ErrorInfoSchema, StatusSchema } from "./gen/google/rpc/status_pb.ts";

const detailsKey = "grpc-status-details-bin";

const codes: Record<Reason, status> = {
  UNKNOWN_CAPABILITY: status.NOT_FOUND,
  NO_AGENT: status.FAILED_PRECONDITION,
  INVALID_INPUT: status.INVALID_ARGUMENT,
  INVALID_OUTPUT: status.ABORTED,
  INVALID_ARGUMENT: status.INVALID_ARGUMENT,
  TOO_LARGE: status.INVALID_ARGUMENT,
  QUEUE_FULL: status.RESOURCE_EXHAUSTED,
  HANDLER_FAILED: status.ABORTED,
  AGENT_LOST: status.ABORTED,
  TIMED_OUT: status.DEADLINE_EXCEEDED,
  CANCELED: status.CANCELLED,
  IDEMPOTENCY_CONFLICT: status.ALREADY_EXISTS,
  VERSION_CONFLICT: status.ABORTED,
  DEPENDENCY_FAILED: status.ABORTED,
  CIRCUIT_OPEN: status.FAILED_PRECONDITION,
  HOP_LIMIT: status.FAILED_PRECONDITION,
  LOOP_DETECTED: status.FAILED_PRECONDITION,
  DEADLOCK: status.FAILED_PRECONDITION,
  BUDGET_EXCEEDED: status.FAILED_PRECONDITION,
  REJECTED: status.ABORTED,
  OUTCOME_UNKNOWN: status.UNKNOWN,
  NOT_FOUND: status.NOT_FOUND,
  UNAUTHENTICATED: status.UNAUTHENTICATED,
  PERMISSION_DENIED: status.PERMISSION_DENIED,
  UNAVAILABLE: status.UNAVAILABLE,
  INTERNAL: status.INTERNAL,
};

/** Trailers are bounded, to 8 KiB in some clients, and percent-encoding can make nine bytes of a character. */
const maxStatusCharacters = 600;

export function toStatus(error: ReachError): StatusObject {
  const code = codes[error.reason] ?? status.UNKNOWN;
  const details = Buffer.from(error.message.slice(0, maxStatusCharacters)).toString();
  const info = create(ErrorInfoSchema, {
    reason: error.reason,
    domain: "agent-reach",
    metadata: {
      retryable: String(error.retryable),
      ...(error.taskId && { taskId: error.taskId }),
      ...(error.code && { code: error.code }),
    },
  });
  const rich = create(StatusSchema, { code, message: details, details: [anyPack(ErrorInfoSchema, info)] });
  const metadata = new Metadata();
  metadata.set(detailsKey, Buffer.from(toBinary(StatusSchema, rich)));
  return { code, details, metadata };
}

/** The other side could not be reached, as opposed to its answering that something behind it could not. */
export class NoAnswer extends ReachError {}

/** The call never reached the other side, so it may be made again whatever it does. */
export class NotSent extends NoAnswer {}

/** How grpc-js words that. */
const unsent = /^(No connection established|Name resolution failed|Channel closed before call|Stream refused)/;

/** It says what to do, which is not to start the other side. It may still pass, as when a certificate is renewed. */
export class HandshakeFailure extends NotSent {
  readonly fault: string;
  readonly nextStep: string;

  constructor(fault: string, nextStep: string) {
    super("UNAVAILABLE", `${fault}; ${nextStep}`);
    this.fault = fault;
    this.nextStep = nextStep;
  }
}

/** `peer` names the other side, such as `the router at 127.0.0.1:8478`, for a failure that gRPC itself reports. */
export function fromStatus({ code, details, metadata }: StatusObject, peer: string): ReachError {
  const rich = metadata?.get(detailsKey)[0];
  const packed = Buffer.isBuffer(rich) ? fromBinary(StatusSchema, rich).details[0] : undefined;
  const info = packed && anyUnpack(packed, ErrorInfoSchema);
  if (info) {
    const { retryable, taskId, code: ownCode } = info.metadata;
    return new ReachError(info.reason as Reason, details, { retryable: retryable === "true", taskId, code: ownCode });
  }
  if (code === status.RESOURCE_EXHAUSTED && details.includes("larger than max")) {
    return new ReachError("TOO_LARGE", `${details}; send it in smaller parts`);
  }
  if (code === status.UNIMPLEMENTED) {
    return new ReachError(
      "INVALID_ARGUMENT",
      `${peer} does not know this call (${details}); check its address and version`,
    );
  }
  const cause = details.replace(/^No connection established\. Last error: (Error: )?|\.? Resolution note: $/g, "");
  return new (unsent.test(details) ? NotSent : NoAnswer)("UNAVAILABLE", `${peer} did not answer (${cause})`);
}

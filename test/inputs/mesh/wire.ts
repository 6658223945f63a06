// RPCs as bytes, so that anything can be sent, and what counts as a fault in how they end.
import type { Principal, ReachError } from "@agent-reach/protocol";
import { create, type DescMethod, fromBinary, toBinary } from "@bufbuild/protobuf";
import { Client, credentials, type StatusObject, status } from "@grpc/grpc-js";
import { fromStatus, NoAnswer } from "../../../packages/protocol/src/grpc-status.ts";
import { toMetadata } from "../../../packages/protocol/src/principal.ts";
import { cleanUpLater } from "../../support/clean-up.ts";
import { crashWords } from "../damage.ts";

const generated = import.meta.glob("../../../packages/protocol/src/gen/**/*_pb.ts", { eager: true });
export const methods: DescMethod[] = Object.values(generated)
  .flatMap((module) => Object.values(module))
  .flatMap((exported) => (exported.kind === "service" ? exported.methods : []));
export const methodNamed = (name: string) => methods.find((method) => method.name === name);

export interface Sender extends Principal {
  token: string;
}

export const encode = ({ input }: DescMethod, request): Buffer =>
  Buffer.isBuffer(request) ? request : Buffer.from(toBinary(input, create(input, request)));

/** Only a call that hangs takes so long. */
const deadlineMs = 60_000;

export function dial(address: string) {
  const client = new Client(address, credentials.createInsecure());
  cleanUpLater(() => client.close());

  /** On the wire, every kind of RPC is a stream both ways. */
  return function open(method: DescMethod, sender: Sender, timeoutMs = deadlineMs) {
    const call = client.makeBidiStreamRequest(
      `/${method.parent.typeName}/${method.name}`,
      (request) => encode(method, request),
      (bytes) => fromBinary(method.output, bytes),
      toMetadata(sender, sender.token),
      { deadline: Date.now() + timeoutMs },
    );
    const responses = [];
    call.on("error", () => {}).on("data", (response) => responses.push(response));
    const ended = new Promise<StatusObject>((resolve) => call.on("status", resolve)).then((ending) => ({
      responses,
      error: ending.code === status.OK ? undefined : fromStatus(ending, "the service"),
    }));
    /** What `find` gives for the first response that it gives anything for, or undefined if the call ends first. */
    const first = (find = (response) => response) =>
      new Promise((resolve) => {
        const look = () => responses.map(find).find(Boolean);
        if (look()) return resolve(look());
        call.on("data", (response) => find(response) && resolve(find(response)));
        void ended.then(() => resolve(look()));
      });
    return { call, ended, first };
  };
}

function failuresIn(value): { reason: string; message: string }[] {
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return [];
  return value.$typeName === "agentreach.task.v1.Failure" ? [value] : Object.values(value).flatMap(failuresIn);
}

/** No server is ever away here, so `UNAVAILABLE` would hide a refusal. It is also how a status with no reason is read. */
const isFault = ({ reason, message }) =>
  reason !== "HANDLER_FAILED" &&
  (["INTERNAL", "UNAVAILABLE", ""].includes(reason) || !message || crashWords.test(message));

/** A user must be told which field is wrong, and a database cannot say that. */
const isVague = ({ message }) => message.includes("the database refuses");

export function faultIn({ responses, error }: { responses: unknown[]; error?: ReachError }, forUsers = true) {
  const fault = [error ?? [], failuresIn(responses)]
    .flat()
    .find((each) => isFault(each) || (forUsers && isVague(each)));
  return fault && `${fault instanceof NoAnswer ? "no reason" : fault.reason}: ${fault.message}`;
}

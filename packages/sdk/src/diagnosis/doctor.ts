import {
  Channel,
  type DoctorFinding,
  findingsOf,
  HandshakeFailure,
  messageOf,
  ReachError,
} from "@agent-reach/protocol";
import { CheckupService } from "@agent-reach/protocol/checkup";
import type { Connection } from "../connection/connection.ts";
import { outsideTask } from "../connection/current-task.ts";
import { type ConnectOptions, readSettings } from "../connection/settings.ts";

type Client = Pick<Connection, "addresses" | "self" | "credentials">;

/** Longer than a router waits for the slowest part behind it. */
const timeoutMs = 12_000;

/** As `mesh.doctor()`, but it needs no router to be up. */
export function examineMesh(options: ConnectOptions): Promise<DoctorFinding[]> {
  const { namespace, identity, ...routers } = readSettings(options);
  return examineRouters({ ...routers, self: { namespace, identity } });
}

/** What several routers say alike is given once, and findings on one subject stand together. */
export async function examineRouters(client: Client): Promise<DoctorFinding[]> {
  const answers = await Promise.all(
    client.addresses.map((address) => outsideTask(() => examineRouter(address, client))),
  );
  const distinct = [...new Map(answers.flat().map((finding) => [JSON.stringify(finding), finding])).values()];
  const subjects = [...new Set([...answers.map(([own]) => own?.subject), ...distinct.map(({ subject }) => subject)])];
  return distinct.sort((a, b) => subjects.indexOf(a.subject) - subjects.indexOf(b.subject));
}

async function examineRouter(address: string, { self: principal, credentials }: Client): Promise<DoctorFinding[]> {
  const channel = new Channel("the router", address, credentials);
  try {
    const answer = await channel.unary(CheckupService.method.examine, {}, { principal, timeoutMs });
    return findingsOf(`the ${answer.service} at ${address}`, answer);
  } catch (error) {
    const subject = `the router at ${address}`;
    if (error instanceof ReachError && ["UNAUTHENTICATED", "PERMISSION_DENIED"].includes(error.reason)) {
      const nextStep = 'set REACH_TOKEN to a token that was made with "--read config"';
      return [{ level: "failure", check: "token", subject, message: error.message, nextStep }];
    }
    if (error instanceof HandshakeFailure) {
      return [{ level: "failure", check: "tls", subject, message: error.fault, nextStep: error.nextStep }];
    }
    const nextStep = 'start it, as with "reach dev", or correct --url or REACH_URL';
    return [{ level: "failure", check: "reachable", subject, message: messageOf(error), nextStep }];
  } finally {
    channel.close();
  }
}

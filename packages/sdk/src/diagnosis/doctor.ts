import { Channel, type Finding, findingsOf, messageOf, type Principal } from "@agent-reach/protocol";
import { CheckupService } from "@agent-reach/protocol/checkup";
import { outsideTask } from "../connection/current-task.ts";
import { type ConnectOptions, readSettings } from "../connection/settings.ts";

/** Longer than a router waits for the slowest part behind it. */
const timeoutMs = 12_000;

/** As `mesh.doctor()`, but it needs no router to be up. */
export function examineMesh(options: ConnectOptions): Promise<Finding[]> {
  const { addresses, namespace, identity } = readSettings(options);
  return examineRouters(addresses, { namespace, identity });
}

/** What several routers say alike is given once, and findings on one subject stand together. */
export async function examineRouters(addresses: readonly string[], principal: Principal): Promise<Finding[]> {
  const answers = await Promise.all(addresses.map((address) => outsideTask(() => examineRouter(address, principal))));
  const distinct = [...new Map(answers.flat().map((finding) => [JSON.stringify(finding), finding])).values()];
  const subjects = [...new Set([...answers.map(([own]) => own?.subject), ...distinct.map(({ subject }) => subject)])];
  return distinct.sort((a, b) => subjects.indexOf(a.subject) - subjects.indexOf(b.subject));
}

async function examineRouter(address: string, principal: Principal): Promise<Finding[]> {
  const channel = new Channel("the router", address);
  try {
    const answer = await channel.unary(CheckupService.method.examine, {}, { principal, timeoutMs });
    return findingsOf(`the ${answer.service} at ${address}`, answer);
  } catch (error) {
    const subject = `the router at ${address}`;
    const nextStep = 'start it, as with "reach dev", or correct --url or REACH_URL';
    return [{ level: "failure", check: "reachable", subject, message: messageOf(error), nextStep }];
  } finally {
    channel.close();
  }
}

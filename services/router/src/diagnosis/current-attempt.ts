// Where a task runs, and its last sign of life. Both come from parts that may be down, and are then left out.

import type { LogEntry, LogName } from "@agent-reach/bus";
import type { CurrentAttemptSchema } from "@agent-reach/protocol/diagnosis";
import { type Instance, RegistryService } from "@agent-reach/protocol/registry";
import { inTime } from "@agent-reach/service-kit";
import type { Claim } from "@agent-reach/store";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { decodeEvents, logOf } from "../progress/log.ts";
import { attemptsEnded } from "../rules/parking/folding.ts";
import type { Scope } from "../scope.ts";
import { holderOf, type TaskRecord } from "../task/record.ts";
import type { Survey } from "./survey.ts";

type CurrentAttempt = MessageInitShape<typeof CurrentAttemptSchema>;

const maxProgressBytes = 4096;
const firstEntries = 32;
const maxInstancePages = 10;

export async function describeAttempt(survey: Survey, record: TaskRecord, claim: Claim): Promise<CurrentAttempt> {
  const { scope } = survey.parts;
  const { agent, instance } = holderOf(claim);
  const number = attemptsEnded(record) + 1;
  const orNone = <Item>(work: Promise<Item[]>): Promise<Item[]> =>
    inTime(work, scope.limits.requestTimeoutMs / 2).catch(() => []);
  const [instances, entries] = await Promise.all([
    survey.once(["instances", agent], () => orNone(instancesOf(scope, agent))),
    orNone(tailOf(scope, logOf(scope.namespace, record))),
  ]);
  const { host, pid } = instances.find(({ id }) => id === instance) ?? {};
  const own = entries.map(({ body }) => decodeEvents(body)).filter(({ attempt }) => attempt === number);
  const progress = own.flatMap(({ events }) => events).findLast(({ type }) => type === "progress")?.json ?? "";
  return {
    number,
    agent,
    instance,
    host,
    pid,
    startedAtMs: BigInt(claim.at),
    lastEventAtMs: BigInt(own.at(-1)?.at ?? 0),
    progressJson: Buffer.byteLength(progress) <= maxProgressBytes ? progress : "",
  };
}

async function instancesOf({ registry, callOptions }: Scope, agent: string): Promise<Instance[]> {
  const instances: Instance[] = [];
  for (let pageToken = "", pages = 0; pages === 0 || (pageToken && pages < maxInstancePages); pages++) {
    const page = await registry.unary(
      RegistryService.method.listInstances,
      { filter: { agent }, pageToken },
      callOptions,
    );
    instances.push(...page.instances);
    pageToken = page.nextPageToken;
  }
  return instances;
}

/** All of a short log, and the last entry of a long one. Logs are read forwards only, so that is found by halving. */
async function tailOf({ bus }: Scope, log: LogName): Promise<LogEntry[]> {
  const first = await bus.readLog(log, 0, firstEntries);
  const after = async (position: number): Promise<LogEntry | undefined> => (await bus.readLog(log, position, 1))[0];
  const lastOfFirst = first.at(-1);
  let last = lastOfFirst && (await after(lastOfFirst.position));
  if (!last) return first;
  for (let end = await bus.endOfLog(log); last.position < end; ) {
    const middle: number = last.position + Math.floor((end - last.position) / 2);
    const later: LogEntry | undefined = await after(middle);
    if (later) last = later;
    else end = middle;
  }
  return [last];
}

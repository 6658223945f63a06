import {
  type FailureData,
  frameBytes,
  oncePerTurn,
  type ResponseInit,
  splitBatch,
  type TraceContext,
} from "@agent-reach/protocol";
import type { AgentService, Assignment as AssignmentMessage, AttachRequest } from "@agent-reach/protocol/agent";
import { TraceContextSchema } from "@agent-reach/protocol/task";
import type { Duplex } from "@agent-reach/service-kit";
import { create } from "@bufbuild/protobuf";
import { runsOnce } from "../rules/delivery/rule.ts";
import { sequenceOf } from "../rules/ordering/rule.ts";
import { attemptsEnded } from "../rules/parking/folding.ts";
import type { Link } from "../streams/link.ts";
import { payloadMessage } from "../task/message.ts";
import type { TaskRecord } from "../task/record.ts";

type Frame = ResponseInit<typeof AgentService.method.attach>;
export type AgentStream = Duplex<AttachRequest, Frame>;
export type AgentLink = Link<AttachRequest, Frame>;

interface Assignment {
  fence: string;
  record: TaskRecord;
  input: string;
  /** Of the instance, and of its capability. */
  awaitsStart: boolean;
  idempotent: boolean;
  traceContext: TraceContext | undefined;
}

interface Abort {
  fence: string;
  reason: FailureData;
}

const maxItemsInFrame = 10_000;
const assignmentBytes = 1024;
const labelsBytes = 16 * 1024;

/** Sends an instance what has gathered for it in one turn, in as few frames as fit. */
export class Outbox {
  readonly #link: AgentLink;
  #assignments: Assignment[] = [];
  #aborts: Abort[] = [];
  #settled: string[] = [];
  #starts: string[] = [];
  readonly #eventsKept = new Map<string, number>();
  #drained = false;
  readonly #schedule = oncePerTurn(() => this.#flush());

  constructor(link: AgentLink) {
    this.#link = link;
  }

  assign(assignment: Assignment): void {
    this.#assignments.push(assignment);
    this.#schedule();
  }

  start(fence: string): void {
    this.#starts.push(fence);
    this.#schedule();
  }

  abort(fence: string, reason: FailureData): void {
    this.#aborts.push({ fence, reason });
    this.#schedule();
  }

  settle(fence: string): void {
    this.#settled.push(fence);
    this.#schedule();
  }

  keepEvents(fence: string, number: number): void {
    this.#eventsKept.set(fence, number);
    this.#schedule();
  }

  confirmDrain(): void {
    this.#drained = true;
    this.#schedule();
  }

  #flush(): void {
    // An abort goes ahead of the assignment that fills its slot, but never overtakes the one that it is for.
    const unsent = new Set(this.#aborts.length > 0 ? this.#assignments.map(({ fence }) => fence) : []);
    const frames = abortFrames(this.#aborts.filter(({ fence }) => !unsent.has(fence)));
    for (const batch of splitBatch(this.#assignments, bytesOf, frameBytes)) {
      frames.push([{ assignments: batch.map(assignmentMessage) }, batch.reduce((sum, item) => sum + bytesOf(item), 0)]);
    }
    frames.push(...abortFrames(this.#aborts.filter(({ fence }) => unsent.has(fence))));
    const kept = [...this.#eventsKept].map(([fence, number]) => ({ fence, number }));
    for (
      let from = 0;
      from < Math.max(kept.length, this.#settled.length, this.#starts.length);
      from += maxItemsInFrame
    ) {
      const to = from + maxItemsInFrame;
      const acknowledgements = {
        settled: this.#settled.slice(from, to),
        eventsKept: kept.slice(from, to),
        starts: this.#starts.slice(from, to),
      };
      if (from === 0 && frames[0]) Object.assign(frames[0][0], acknowledgements);
      else frames.push([acknowledgements, 0]);
    }
    if (this.#drained) frames.push([{ drained: true }, 0]);
    this.#assignments = [];
    this.#aborts = [];
    this.#settled = [];
    this.#starts = [];
    this.#eventsKept.clear();
    this.#drained = false;
    for (const [frame, bytes] of frames) this.#link.send(frame, bytes);
  }
}

function abortFrames(all: Abort[]): [Frame, number][] {
  const batches = splitBatch(all, ({ reason }) => 256 + reason.message.length, frameBytes);
  return Array.from(batches, (aborts) => [{ aborts }, 0]);
}

function bytesOf({ input, record, traceContext }: Assignment): number {
  return input.length + assignmentBytes + (traceContext?.tracestate?.length ?? 0) + (record.labels ? labelsBytes : 0);
}

function assignmentMessage({
  fence,
  record,
  input,
  awaitsStart,
  idempotent,
  traceContext,
}: Assignment): AssignmentMessage {
  return {
    $typeName: "agentreach.router.v1.Assignment",
    taskId: record.id,
    fence,
    capability: record.capability,
    input: payloadMessage(input),
    attempt: attemptsEnded(record) + 1,
    traceId: record.traceId,
    traceContext: traceContext && create(TraceContextSchema, traceContext),
    caller: record.caller,
    contextId: record.contextId ?? "",
    project: record.project ?? "",
    session: record.session ?? "",
    labels: record.labels ?? {},
    requestId: record.requestId ?? "",
    awaitStart: awaitsStart && record.delivery !== undefined,
    runsOnce: runsOnce(record, idempotent),
    orderingKey: record.orderingKey ?? "",
    sequence: BigInt(sequenceOf(record, Number(fence)) ?? 0),
  };
}

import type { DoctorFinding } from "@agent-reach/protocol";
import type { Connection } from "../connection/connection.ts";
import { readTrace } from "../tracing/read.ts";
import type { Trace, TraceOptions } from "../tracing/trace.ts";
import type { ReadJson } from "../values/json.ts";
import { examineRouters } from "./doctor.ts";
import { type Explanation, explainTask } from "./explanation.ts";

export interface Diagnosis {
  /** What a task waits for, followed down to the task that blocks; or how it ended. Either way, what to do about it. */
  why(id: string): Promise<Explanation>;

  /** All that one request set off, as a tree with its usage. `id` is that of any task in it, or the trace's. */
  trace(id: string, options?: TraceOptions): Promise<Trace>;

  /** Examines each of this connection's routers, and all that it relies on. A part that is down is a finding. */
  doctor(): Promise<DoctorFinding[]>;
}

export function diagnosis(connection: Connection, read: ReadJson): Diagnosis {
  return {
    why: (id) => explainTask(connection, read, id),
    trace: (id, options) => readTrace(connection, id, options),
    doctor: () => examineRouters(connection),
  };
}

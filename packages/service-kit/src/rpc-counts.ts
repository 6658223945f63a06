import { ReachError, toStatus } from "@agent-reach/protocol";
import type { DescMethod } from "@bufbuild/protobuf";
import { status } from "@grpc/grpc-js";
import { counter, Durations, histogram, type Metric, requestBoundsMs } from "./metrics.ts";
import type { Act } from "./service.ts";

interface Counts {
  byCode: Map<status, number>;
  /** A stream lasts as long as its client likes. */
  durations: Durations | undefined;
}

/** These begin at 0, so that a rate sees the first. All the codes of all the methods would be 2,000 series. */
const expected = [status.OK, status.UNAVAILABLE, status.INTERNAL];

/** The RPCs that one server has ended. */
export class RpcCounts {
  readonly #counts = new Map<DescMethod, Counts>();

  constructor(methods: readonly DescMethod[]) {
    for (const method of methods) {
      this.#counts.set(method, {
        byCode: new Map(expected.map((code) => [code, 0])),
        durations: method.methodKind === "unary" ? new Durations(requestBoundsMs) : undefined,
      });
    }
  }

  count({ method, error, durationMs }: Act): void {
    const counts = this.#counts.get(method);
    if (!counts) return;
    const code = codeOf(error);
    counts.byCode.set(code, (counts.byCode.get(code) ?? 0) + 1);
    counts.durations?.add(durationMs);
  }

  metrics(): Metric[] {
    const all = [...this.#counts].map(([{ parent, name }, counts]) => ({
      method: `${parent.name}/${name}`,
      ...counts,
    }));
    return [
      counter(
        "reach_rpcs_total",
        "RPCs that have ended, by their gRPC code.",
        all.flatMap(({ method, byCode }) =>
          [...byCode].map(([code, value]) => ({ labels: { method, code: status[code] }, value })),
        ),
      ),
      histogram(
        "reach_rpc_duration_seconds",
        "How long unary RPCs took.",
        requestBoundsMs,
        all.flatMap(({ method, durations }) => (durations?.sumMs ? [[{ method }, durations] as const] : [])),
      ),
    ];
  }
}

function codeOf(error: unknown): status {
  if (error === undefined) return status.OK;
  if (error instanceof ReachError) return toStatus(error).code;
  return error instanceof Error && error.name === "AbortError" ? status.CANCELLED : status.INTERNAL;
}

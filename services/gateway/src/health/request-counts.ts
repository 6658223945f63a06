import type { ServerResponse } from "node:http";
import { counter, Durations, histogram, type Metric, requestBoundsMs } from "@agent-reach/service-kit";
import type { Routes } from "../parts.ts";

interface Counts {
  labels: { method: string; route: string };
  byStatus: Map<number, number>;
  durations: Durations;
}

type Route = Routes["routes"][number];

/** These begin at 0, so that a rate sees the first. */
const expected = [200, 500, 503];
/** As nginx has it. */
const clientLeft = 499;
const unknown = { method: "ALL", path: "none" };

/** The requests that a gateway has ended, by the pattern of their route: a path can hold any text, and secrets. */
export class RequestCounts {
  readonly #router: Routes["router"];
  readonly #counts = new Map<string, Counts>();

  constructor({ router, routes }: Routes) {
    this.#router = router;
    for (const route of routes.filter(isAnswer)) this.#countsOf(route);
  }

  watch({ method, url }: Request, response: ServerResponse): void {
    const startedAt = performance.now();
    const [matches] = this.#router.match(method === "HEAD" ? "GET" : method, new URL(url).pathname);
    const { byStatus, durations } = this.#countsOf(matches.map(([[, route]]) => route).find(isAnswer) ?? unknown);
    response.once("close", () => {
      const status = response.headersSent ? response.statusCode : clientLeft;
      byStatus.set(status, (byStatus.get(status) ?? 0) + 1);
      durations.add(performance.now() - startedAt);
    });
  }

  metrics(): Metric[] {
    const all = [...this.#counts.values()];
    return [
      counter(
        "reach_http_requests_total",
        "Requests to the gateway that have ended.",
        all.flatMap(({ labels, byStatus }) =>
          [...byStatus].map(([status, value]) => ({ labels: { ...labels, status: String(status) }, value })),
        ),
      ),
      histogram(
        "reach_http_request_duration_seconds",
        "How long they took, to the end of the reply.",
        requestBoundsMs,
        all.filter(({ durations }) => durations.sumMs > 0).map(({ labels, durations }) => [labels, durations]),
      ),
    ];
  }

  #countsOf({ method, path }: Pick<Route, "method" | "path">): Counts {
    const key = `${method} ${path}`;
    const counts = this.#counts.get(key) ?? {
      labels: { method, route: path.replace(/:(\w+)(\{.*?\})?/g, "{$1}") },
      byStatus: new Map(expected.map((status) => [status, 0])),
      durations: new Durations(requestBoundsMs),
    };
    this.#counts.set(key, counts);
    return counts;
  }
}

/** And not middleware. */
function isAnswer({ method, path }: Route): boolean {
  return method !== "ALL" || path !== "/*";
}

// Prometheus's text format. This file, and prom-client with it, is loaded at the first scrape.
import type { ServerResponse } from "node:http";
import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { constants, gzip } from "node:zlib";
import { counter, type Metric } from "@agent-reach/service-kit";
import { collectDefaultMetrics, type Metric as Registered, Registry } from "prom-client";

export interface Exposition {
  send(response: ServerResponse, compressed: boolean): Promise<void>;
}

/** Tasks get a turn after each so many lines. */
const samplesInTurn = 2_000;
const noLabels = {};

// Not the library's global registry, which a program that embeds a mesh may be using.
const ofProcess = new Registry();
// Its percentiles of the event loop's delay would wake an idle process 100 times a second.
collectDefaultMetrics({ register: ofProcess, eventLoopMonitoringPrecision: 3_600_000 });
for (const { name } of ofProcess.getMetricsAsArray()) {
  // The second kind are gauges that are named as counters, which promtool refuses.
  if (/^nodejs_(eventloop_lag_\w+_seconds|active_\w+_total)$/.test(name)) ofProcess.removeSingleMetric(name);
}

export async function expose(metrics: Metric[]): Promise<Exposition> {
  const busy = counter("reach_event_loop_busy_seconds_total", "Time for which the main thread was not idle.", [
    { labels: {}, value: performance.eventLoopUtilization().active / 1000 },
  ]);
  const pieces = [Buffer.from(await ofProcess.metrics())];
  for (const metric of [busy, ...metrics]) for await (const text of textsOf(metric)) pieces.push(Buffer.from(text));
  const plain = Buffer.concat(pieces);
  return {
    async send(response, compressed) {
      const body = compressed ? await promisify(gzip)(plain, { level: constants.Z_BEST_SPEED }) : plain;
      if (compressed) response.setHeader("content-encoding", "gzip");
      response.setHeader("content-type", ofProcess.contentType).end(body);
    },
  };
}

async function* textsOf({ name, type, help, samples }: Metric): AsyncGenerator<string> {
  let values: object[] = [];
  const registry = new Registry();
  // A registry asks no more of a metric. The library's own classes would hash and copy every series.
  registry.registerMetric({ name, get: () => ({ name, type, help, values }) } as unknown as Registered);
  const heading = await registry.getSingleMetricAsString(name);
  const lines = async (): Promise<string> => (await registry.getSingleMetricAsString(name)).slice(heading.length);
  yield heading;
  for (const { labels, variant = noLabels, value, suffix = "" } of samples) {
    if (values.push({ metricName: name + suffix, sharedLabels: labels, labels: variant, value }) < samplesInTurn)
      continue;
    yield await lines();
    values = [];
    await setImmediate();
  }
  yield `${await lines()}\n`;
}

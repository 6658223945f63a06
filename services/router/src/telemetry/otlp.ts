import { createRequire } from "node:module";
import type * as Grpc from "@grpc/grpc-js";
import type { SpanExporter } from "@opentelemetry/sdk-trace-base";
import type { Collector } from "./settings.ts";

/** Only the one protocol's library is loaded. */
export async function otlpExporter(collector: Collector): Promise<SpanExporter> {
  const { protocol, url, headers, timeoutMillis, tls } = collector;
  // The libraries type these two strings as an enum, which they do not export.
  const common = { url: url.href, timeoutMillis, compression: collector.compression as never };
  if (protocol === "grpc") {
    const { OTLPTraceExporter } = await import("@opentelemetry/exporter-trace-otlp-grpc");
    // The exporter accepts only those of the installed copy, and an import would give the bundled one.
    const { credentials, Metadata }: typeof Grpc = createRequire(import.meta.url)("@grpc/grpc-js");
    const metadata = new Metadata();
    for (const [name, value] of Object.entries(headers)) metadata.set(name, value);
    const secured = url.protocol === "https:";
    return new OTLPTraceExporter({
      ...common,
      metadata,
      credentials: secured ? credentials.createSsl(tls.ca, tls.key, tls.cert) : credentials.createInsecure(),
    });
  }
  const { OTLPTraceExporter } =
    protocol === "http/json"
      ? await import("@opentelemetry/exporter-trace-otlp-http")
      : await import("@opentelemetry/exporter-trace-otlp-proto");
  return new OTLPTraceExporter({ ...common, headers, httpAgentOptions: { keepAlive: true, ...tls } });
}

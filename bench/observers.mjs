// What an operator runs beside a mesh: something that scrapes every service, and a collector of its spans.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

const scrapeMs = 5000;

/** `env` is for the services, `watch` takes them once they run, and `stop` throws unless the data came. Spans need `sampled`. */
export async function startObservers(sampled) {
  let spanBytes = 0;
  const collector = createServer(async (request, response) => {
    const { length } = await buffer(request);
    spanBytes += length;
    response.end();
  });
  await once(collector.listen(0, "127.0.0.1"), "listening");
  const stopping = new AbortController();
  let scraping;

  async function scrapeAll(urls, token) {
    const scrape = async (url) =>
      (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${token}` } })).text();
    let texts;
    do {
      await setTimeout(texts ? scrapeMs : 0, undefined, stopping).catch(() => {});
      texts = await Promise.all(urls.map(scrape));
    } while (!stopping.signal.aborted);
    return texts.join("");
  }

  return {
    env: sampled && {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}`,
      OTEL_TRACES_SAMPLER: "parentbased_traceidratio",
      OTEL_TRACES_SAMPLER_ARG: String(sampled),
    },
    watch(members, token) {
      scraping = scrapeAll(
        members.flatMap(({ settings }) => settings?.REACH_HTTP_URL ?? []),
        token,
      );
    },
    /** A router sends its last spans as it stops. */
    async stop(stopServices) {
      stopping.abort();
      const metrics = await scraping.finally(stopServices).finally(() => collector.close());
      if (!/^reach_tasks_ended_total\S*succeeded\S* [1-9]/m.test(metrics)) throw new Error("no scrape counted a task");
      if (sampled && spanBytes === 0) throw new Error("no span was exported; give the load more seconds");
    },
  };
}

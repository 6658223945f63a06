// The examples of the workflows page, applied as they are printed.
import { readFileSync } from "node:fs";
import { PermanentError } from "agent-reach";
import { expect, test } from "vitest";
import { failureOf } from "../support/two-routers.ts";
import { type Scene, until } from "./workflow-scene.ts";

const page = readFileSync(new URL("../../docs/workflows.md", import.meta.url), "utf8");
const files = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text], at) => ({ name: `${at}.yaml`, text }));

export function testExamples(scene: Scene) {
  async function withExamples(capabilities) {
    const { caller } = await scene({}, capabilities);
    await caller.config.apply(files);
    return caller;
  }

  test("the digest cleans each item, and the letter is revised until it is approved", async () => {
    const caller = await withExamples({
      "feed.collect": ({ feed }) => ({ items: [` ${feed} `, " more"] }),
      "text.clean": ({ text }) => text.trim(),
      "letter.write": ({ brief, remarks }) => `${brief}${remarks ?? ""}`,
      "letter.review": (letter) => ({ approved: letter.endsWith("please"), remarks: ", please" }),
    });
    expect(await caller.call("text.digest", { feed: "news" })).toEqual(["news", "more"]);
    expect(await caller.call("letter.compose", "Pay")).toBe("Pay, please");
    expect((await failureOf(caller.call("letter.compose", "x".repeat(2000)))).message).toContain("has 2008 characters");
  });

  test("the study starts only on a brief that was restated rightly", async () => {
    const studied = [];
    const caller = await withExamples({
      "study.restate": ({ correction }) => correction ?? "wind",
      "brief.compare": ({ brief, understood }) => ({ same: brief === understood, correction: "solar" }),
      "study.run": (brief) => studied.push(brief),
    });
    await caller.call("study.commission", "solar");
    expect(await failureOf(caller.call("study.commission", "tides"))).toMatchObject({ cause: { code: "MAX_ROUNDS" } });
    expect(studied).toEqual(["solar"]);
  });

  test("the trip falls back on a hostel, and gives up its flight if that step is canceled", async () => {
    const canceled = [];
    const refuse = () => Promise.reject(new PermanentError("not today"));
    const caller = await withExamples({
      "flight.book": (city) => `to ${city}`,
      "flight.cancel": (flight) => canceled.push(flight),
      "hotel.book": refuse,
      "hostel.book": (city) => (city === "Oslo" ? "a bunk" : new Promise(() => {})),
      "weather.forecast": refuse,
    });
    expect(await caller.call("trip.book", "Oslo")).toEqual({ flight: "to Oslo", bed: "a bunk", weather: null });
    const run = await caller.submit("trip.book", "Rome");
    const hostel = await until(
      async () => (await caller.tasks({ rootId: run.id, capability: "hostel.book" })).tasks[0],
    );
    await caller.task(hostel.id).cancel();
    expect(await failureOf(run.result())).toMatchObject({ details: { step: "hotel" }, cause: { reason: "CANCELED" } });
    expect(canceled).toEqual(["to Rome"]);
  });
}

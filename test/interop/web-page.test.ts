// The example's own page runs here against a stand-in for the DOM, with the EventSource that Node's undici has.
import { fileURLToPath } from "node:url";
import { runInNewContext } from "node:vm";
import { EventSource } from "undici";
import { expect, test } from "vitest";
import { spawnProcess } from "../support/processes.ts";

test("an agent's words reach the example's page one by one, and its EventSource then stops", async () => {
  const example = spawnProcess(process.execPath, [
    fileURLToPath(new URL("../../examples/web-page/run.mjs", import.meta.url)),
  ]);
  await example.waitFor(/Open http\S+ /);
  const origin = /http\S+/.exec(example.stdout())[0];
  expect(await (await fetch(origin)).text()).toContain('src="/page.mjs"');

  const [words, sources] = [[], []];
  const form = Object.assign(new EventTarget(), { elements: { topic: { value: "<b>潮</b>" } } });
  const status = { textContent: "" };
  let whole: string;
  const story = { append: (word) => words.push(word), replaceChildren: (text) => (whole = text) };
  runInNewContext(await (await fetch(`${origin}/page.mjs`)).text(), {
    document: { querySelector: (selector) => ({ form, "#status": status, "#story": story })[selector] },
    fetch: (path, init) => fetch(origin + path, { ...init, headers: { origin } }),
    EventSource: class extends EventSource {
      constructor(url) {
        super(url);
        sources.push(this);
      }
    },
  });
  form.dispatchEvent(new Event("submit"));

  await expect.poll(() => status.textContent).toBe("succeeded");
  expect(words.slice(0, 7)).toEqual(["Nobody ", "in ", "the ", "harbour ", "had ", "given ", "<b>潮</b> "]);
  expect(words.join("")).toBe(whole);
  await expect.poll(() => sources[0].readyState).toBe(EventSource.CLOSED);

  const allowed = async (from) =>
    (await fetch(sources[0].url, { headers: { origin: from } })).headers.get("access-control-allow-origin");
  expect([await allowed(origin), await allowed("https://elsewhere.example")]).toEqual([origin, null]);
  expect(await example.stop("SIGINT")).toMatchObject({ code: 0 });
});

// The built command, with authentication off, as `npm start` runs it.
import { expect, test } from "vitest";
import { startReach } from "../support/processes.ts";
import { accessibilityFaults, button, link, shows, useBrowser } from "./browser.ts";

const newPage = useBrowser();

test("the demo fills every page, and each suits both themes, a narrow window and the keyboard", async (test) => {
  const dev = await startReach(["dev", "--demo", "--ephemeral", "--port", "0"]);
  const [, url] = await dev.waitFor(/The console is at (\S+)/);
  const first = async (route: string, list: string) => {
    const read = async () => (await (await fetch(`${url}v1/${route}`)).json())[list][0];
    await expect.poll(read, { timeout: 90_000, interval: 200 }).toBeDefined();
    return read();
  };
  const question = await first("questions", "questions");
  const letter = await first("dead-letters", "letters");
  const run = await first("tasks?capability=demo.review&state=succeeded", "tasks");
  const entry = await first(`context?traceId=${run.traceId}&agent=demo-printer`, "entries");
  const views = {
    "": /Succeeded \d.*demo\.review workflow.*Work by capability/,
    agents: "demo-critic",
    "agents/demo-critic": /Drain.*Mean time/,
    capabilities: "Scores how easy",
    "capabilities/demo.review": /Try it.*kind: Workflow/,
    "tasks?capability=demo.review": "succeeded reach.orchestrator",
    [`tasks/${question.taskId}`]: /Why it waits.*How many copies/,
    [`tasks/${letter.id}`]: /printer has jammed.*"jam": true/,
    traces: "demo.review",
    [`traces/${run.id}`]: /score\[0\].*demo-critic/,
    [`traces/${question.traceId}?view=graph`]: "confirm question waiting",
    [`context?traceId=${run.traceId}`]: "printed, copies: 1",
    [`context/${entry.id}`]: /3 entries.*"sources": 2/,
    "boards?key=last-printed": '"copies": 1',
    inbox: "How many copies",
    "dead-letters": "printer has jammed",
    "audit?kind=act": "ApplyConfig",
    config: "Workflow demo.review added",
  };

  const page = await newPage(test, url);
  const backgrounds = new Set();
  const faults = [];
  for (const [view, text] of Object.entries(views)) {
    await page.setViewportSize({ width: 1280, height: 800 });
    await page.goto(`${url}#/${view}`);
    await shows(page.getByRole("main"), text);
    for (const [colorScheme, width] of [
      ["light", 1280],
      ["dark", 360],
    ]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      faults.push(...(await accessibilityFaults(page)).map((fault) => `/${view}, ${colorScheme}: ${fault}`));
      expect(await page.evaluate(() => document.documentElement.scrollWidth), view).toBeLessThanOrEqual(width);
      backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    }
  }
  expect(faults).toEqual([]);
  expect(backgrounds.size).toBe(2);

  await button(page, "light theme").click();
  await page.reload();
  await link(page, "Audit log").waitFor();
  expect(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).toBe([...backgrounds][0]);
  for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await shows(page.locator(":focus"), /^Agents$/);
  await expect.poll(() => page.title()).toBe("Agents · Agent-Reach");
  expect(await page.locator(":focus").evaluate(({ tagName }) => tagName)).toBe("H1");
}, 300_000);

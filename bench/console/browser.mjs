// Times the console's pages from within Chromium, so that the driver's round trips do not count.
import { chromium } from "playwright-core";
import { findProgram } from "../../scripts/servers.mjs";

export async function startBrowser(atEnd) {
  const browser = await chromium.launch({
    executablePath: findProgram("chromium", "sudo apt-get install chromium"),
    args: ["--disable-background-networking", "--disable-gpu", "--disable-quic"],
  });
  atEnd(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  await page.addInitScript(watchPage);
  return page;
}

/** Runs in the page, before its own script. */
function watchPage() {
  const token = new URLSearchParams(location.search).get("bench-token");
  if (token) sessionStorage.setItem("reach.token", token);
  /** When the frame has been drawn in which that first holds. */
  window.drawn = (holds) =>
    new Promise((resolve) => {
      const look = () => (holds() ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look));
      requestAnimationFrame(look);
    });
  window.loaded = window.drawn(() => document.querySelector("main h1") && !document.querySelector(".loading"));
}

/** Loads the console afresh at that view. `requestMs` is the time of its slowest request. */
export async function open(page, { url, tokens }, view, as = "admin") {
  await page.goto("about:blank");
  await page.goto(`${url}/?bench-token=${tokens[as]}#${view}`, { waitUntil: "commit" });
  return page.evaluate(async () => {
    const drawnMs = await window.loaded;
    const requests = performance.getEntriesByType("resource").filter(({ name }) => name.includes("/v1/"));
    return {
      drawnMs,
      requestMs: Math.max(...requests.map(({ duration }) => duration)),
      failure: document.querySelector("main [role=alert]")?.textContent,
      rows: document.querySelectorAll("main tbody tr, [role=treeitem]").length,
      elements: document.querySelectorAll("*").length,
    };
  });
}

/** From the key's event to the frame in which another line of the waterfall is selected. */
export async function press(page, key) {
  await page.getByRole("tree").evaluate((tree) => {
    const selected = () => tree.querySelector("[aria-selected=true]")?.id;
    const before = selected();
    tree.focus();
    window.moved = new Promise((resolve) => {
      const time = async ({ timeStamp }) =>
        resolve((await window.drawn(() => selected() && selected() !== before)) - timeStamp);
      tree.addEventListener("keydown", time, { once: true });
    });
  });
  await page.keyboard.press(key);
  return page.evaluate(() => window.moved);
}

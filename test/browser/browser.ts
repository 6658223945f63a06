import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect } from "vitest";
import which from "which";

const axeSource = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** One Chromium for the enclosing suite. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({
      executablePath: await which(process.env.REACH_TEST_CHROMIUM ?? "chromium"),
      args: ["--disable-background-networking", "--disable-gpu", "--disable-quic"],
    });
  });
  afterAll(() => browser?.close());

  /** The test fails if its page throws, breaks its content security policy or asks another host for anything. */
  return async function newPage({ onTestFinished }, origin: string): Promise<Page> {
    const context = await browser.newContext({ viewport: { width: 1280, height: 800 } });
    context.setDefaultTimeout(60_000);
    const page = await context.newPage();
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => faults.push(`a script said ${dialog.message()}`) && dialog.dismiss());
    page.on("request", (request) => request.url().startsWith(origin) || faults.push(request.url()));
    page.on("console", (message) => {
      if (message.type() === "error" && !message.text().startsWith("Failed to load")) faults.push(message.text());
    });
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    return page;
  };
}

export function link(page, name: string | RegExp) {
  return page.getByRole("link", { name, exact: true });
}

export function button(page, name: string) {
  return page.getByRole("button", { name, exact: true });
}

export function panel(page, name: string) {
  return page.getByRole("region", { name, exact: true });
}

export async function signIn(page: Page, token: string): Promise<void> {
  await page.getByLabel("Token", { exact: true }).fill(token);
  await button(page, "Sign in").click();
  await page.getByRole("navigation", { name: "Pages", exact: true }).waitFor();
}

/** Waits for the text to have this, and shows all of it if it never does. */
export function shows(locator, text: string | RegExp) {
  return expect.poll(async () => (await locator.allInnerTexts()).join("\n").replace(/\s+/g, " ")).toMatch(text);
}

/** All that axe finds, whatever its impact. */
export async function accessibilityFaults(page: Page): Promise<string[]> {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axeSource);
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'], preload: false })");
  return violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
  );
}

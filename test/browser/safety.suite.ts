import { PermanentError } from "agent-reach";
import { expect, test } from "vitest";
import { post } from "../gateway/client.ts";
import { button, link, panel, shows, signIn } from "./browser.ts";

const markup = '<img src=x onerror="alert(1)"><script>alert(2)</script>';
const oddName = "<b>翻译/a?b=c#d %zz&+</b>";

export default function safety({ setUp, gateway, newPage }) {
  test("agents' text is shown as text, and any name has an address", async (test) => {
    const { mesh, open } = await setUp(test);
    async function handler(_, task) {
      task.progress(markup);
      task.emit(markup);
      await mesh.context.write({ type: "note", summary: markup, content: markup });
      await mesh.board(oddName).set(oddName, markup);
      throw new PermanentError(markup);
    }
    await mesh.serve({ name: oddName, capabilities: { [oddName]: { description: markup, handler } } });
    const { taskId } = await mesh.call(oddName, { [markup]: markup }).catch((error) => error);

    const page = await open(`/tasks/${taskId}`);
    const main = page.getByRole("main");
    async function showsAsText(text) {
      await shows(main, text);
      expect(await main.locator("img, script, b b").count()).toBe(0);
    }
    await shows(panel(page, "Progress"), markup);
    await showsAsText(`HANDLER_FAILED ${markup}`);
    await link(main, oddName).first().click();
    await page.reload();
    await showsAsText(`${oddName} ${markup}`);
    await link(panel(page, "Who offers it"), oddName).click();
    await showsAsText("Live instances 1");
    await link(page, "Its tasks").click();
    await showsAsText(`failed ${oddName}`);
    await link(page, "Context").click();
    await link(main, markup).click();
    await showsAsText(`${markup} note by`);
    await link(page, "Context").first().click();
    await link(page, "Blackboards").click();
    await link(main, oddName).click();
    await showsAsText(/Version Value .* 1 "<img/);
  });

  test("an approval is given only to what was seen and aimed at", async (test) => {
    const { mesh, open, as } = await setUp(test);
    await mesh.config.apply([{ name: "pay.yaml", text: "{ kind: Policy, capability: pay, approval: {} }" }]);
    await mesh.serve({ name: "clerk", capabilities: { pay: () => "paid" } });
    const held = [];
    for (const input of ["first", "\u202esecond", "large".repeat(300_000)]) held.push(await mesh.submit("pay", input));
    const page = await open("/inbox", (await as("finance", { answer: ["pay"] })).issued.token);
    const cards = page.locator("article");
    await shows(cards, /"first".*"\\u202esecond".*too large for this list/);
    expect(await button(page, "Approve").count()).toBe(2);

    await button(cards.first(), "Approve").click();
    await shows(cards.first(), "no longer open");
    await page.mouse.down();
    await page.mouse.up();
    await link(page, "Read it, and answer").click();
    await shows(cards, /"largelarge.*Download all/);
    await button(page, "Approve").click();
    expect(await held[2].result()).toBe("paid");
    expect((await mesh.questions()).questions.map(({ id }) => id)).toEqual([held[1].id]);
  });

  test("an approval is not given to the one that its task asks for next", async (test) => {
    const { mesh, open, as } = await setUp(test);
    const text = `{ kind: Policy, capability: pay, approval: {} }
---
{ kind: Policy, capability: charge, approval: {}, breaker: { failures: 1, openFor: 1h, fallback: { capability: pay } } }`;
    await mesh.config.apply([{ name: "pay.yaml", text }]);
    const charge = () => Promise.reject(new Error("down"));
    await mesh.serve({ name: "clerk", capabilities: { pay: () => "paid", charge } });
    const colleague = await as("legal", { answer: ["*"] });
    const approve = (id) => colleague.fetch(`/v1/questions/${id}/answer`, post(true));
    const wordsOf = async (id) => (await mesh.question(id).catch((error) => ({ text: error.message }))).text;
    // Once this has opened the breaker, a task's second approval follows its first at once.
    const tripping = await mesh.submit("charge", 0);
    await approve(tripping.id);
    await expect.poll(() => wordsOf(tripping.id)).toContain("as the fallback");

    const overtaken = await mesh.submit("charge", 1);
    const page = await open(`/inbox?question=${overtaken.id}`, (await as("finance", { answer: ["*"] })).issued.token);
    await page.route(/\/answer/, (route) => approve(overtaken.id).then(() => route.continue()), { times: 1 });
    await button(page, "Approve").click();
    await shows(page.getByRole("status"), /Approve failed .* now waits for another answer/);
    expect(await wordsOf(overtaken.id)).toContain("as the fallback");

    const aimedAt = await mesh.submit("charge", 2);
    await page.evaluate((id) => location.assign(`#/inbox?question=${id}`), aimedAt.id);
    const cards = page.locator("article");
    await shows(cards, aimedAt.id.slice(-8));
    await button(page, "Approve").hover();
    await approve(aimedAt.id);
    await shows(cards, /no longer open.*as the fallback/);
    await button(cards.last(), "Approve").click();
    expect(await aimedAt.result()).toBe("paid");
  });

  test("signing out reaches the browser's other tabs, also one that is on another page meanwhile", async (test) => {
    const { open } = await setUp(test);
    const page = await open("/agents");
    async function signedInTab() {
      const tab = await page.context().newPage();
      await tab.goto(page.url());
      await signIn(tab, gateway.adminToken);
      return tab;
    }
    const [beside, away] = [await signedInTab(), await signedInTab()];
    await away.goto(`${gateway.url}/console.svg`);

    await page.getByTitle("Change the namespace, or who you are").click();
    await button(page, "Sign out").click();
    await button(page, "Sign in").waitFor();
    await away.goBack();
    for (const tab of [beside, away]) {
      await button(tab, "Sign in").waitFor();
      expect(await tab.evaluate(() => JSON.stringify(sessionStorage))).not.toContain(gateway.adminToken);
    }
    await signIn(beside, gateway.adminToken);
  });

  test("a double click or a held key acts once, however soon the mesh answers", async (test) => {
    const { mesh, open } = await setUp(test);
    await mesh.serve({ name: "packer", capabilities: { pack: { examples: [1], handler: () => "packed" } } });
    const page = await open("/capabilities/pack");
    const posts = [];
    page.on("request", (request) => request.method() === "POST" && posts.push(request.url().split("/v1/")[1]));
    async function clickAgain() {
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
    }
    await button(page, "Run").click();
    await shows(panel(page, "Try it"), '"packed"');
    await clickAgain();
    await button(page, "Pause").focus();
    await page.keyboard.down("Enter");
    await button(page, "Resume").hover();
    await page.keyboard.down("Enter");
    await page.keyboard.up("Enter");
    await clickAgain();

    for (const capability of ["b", "c", "d", "e"]) await mesh.pause({ capability });
    await link(page, "Overview").click();
    await shows(page.getByRole("main"), "Other pauses: 2");
    expect(posts).toEqual(["submit/pack", "pause"]);
  });

  test("the page's policy stops markup, inline scripts and other hosts", async (test) => {
    const page = await newPage(test, gateway.url);
    const response = await page.goto(`${gateway.url}/`);
    const policy = response.headers()["content-security-policy"];
    expect(policy).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
    expect(
      policy.match(/'[^']+'|\*|\w+:/g).filter((source) => !["'self'", "'none'", "'script'"].includes(source)),
    ).toEqual([]);
    page.removeAllListeners("console");
    await expect(page.evaluate((text) => (document.body.innerHTML = text), markup)).rejects.toThrow("TrustedHTML");

    const script = await fetch(`${gateway.url}/console.js`);
    expect(script.headers.get("content-encoding")).toBe("gzip");
    const again = await fetch(script.url, { headers: { "if-none-match": script.headers.get("etag") } });
    expect(again.status).toBe(304);
    await script.body.cancel();
  });

  test("it obeys a token's rights, asks for nothing beyond them, and lets go when the token ends", async (test) => {
    const { mesh, open, as } = await setUp(test);
    const fail = () => Promise.reject(new PermanentError("no"));
    await mesh.serve({ name: "clerk", capabilities: { "order.place": fail, "salary.pay": fail } });
    for (const capability of ["order.place", "salary.pay"]) await mesh.call(capability, null).catch(() => {});
    const { issued } = await as("watcher", { read: ["tasks:order.*"] });

    const page = await open("/dead-letters", issued.token);
    const refused = [];
    page.on("response", (response) => response.status() === 403 && refused.push(response.url()));
    const main = page.getByRole("main");
    await shows(main, "order.place");
    expect(await main.innerText()).not.toContain("salary");
    expect(await button(page, "Replay").isDisabled()).toBe(true);
    await button(page, "Replay").press("Enter");
    await shows(page.getByRole("status"), "--admin tasks:order.place");
    for (const [section, text] of [
      ["Overview", /Work by capability.*order\.place/],
      ["Tasks", "order.place"],
      ["Agents", "--read agents"],
      ["Capabilities", "--read agents"],
      ["Context", "--read context"],
      ["Admin", "--read audit"],
    ]) {
      await page.getByRole("banner").getByRole("link", { name: section }).click();
      await shows(main, text);
      expect(await main.innerText()).not.toContain("salary");
    }
    expect(refused).toEqual([]);
    expect((await mesh.deadLetters.list()).total).toBe(2);
    expect(
      await page.evaluate(() => [location.href, document.cookie, JSON.stringify(localStorage)].join()),
    ).not.toContain(issued.token);

    await mesh.tokens.revoke(issued.id);
    await shows(main, /Sign in That token was refused.*revoked/);
  });

  test("it says what to do about a wrong link and about an outage, and recovers by itself", async (test) => {
    const { mesh, open } = await setUp(test);
    await mesh.serve({ name: "packer", capabilities: { pack: () => null } });
    const page = await open("/tasks/no-such-task");
    await shows(page.getByRole("alert"), /Not found .*no-such-task.* Check the link/);

    await page.clock.install();
    let follows = 0;
    page.on("request", (request) => request.url().includes("/events") && follows++);
    const refusal = page.waitForResponse(/\/events/);
    await page.evaluate(() => location.assign("#/capabilities/pack?task=no-such-task"));
    await (await refusal).finished();
    await shows(panel(page, "Try it"), "Not found");
    await page.clock.runFor(5000);
    await link(page, "Agents").click();
    await link(page.getByRole("row", { name: "packer idle" }), "packer").waitFor();
    expect(follows).toBe(1);

    await page.context().setOffline(true);
    await shows(
      page.getByRole("main"),
      /^The mesh does not answer The console keeps trying.*what follows was read.*packer/,
    );
    await page.context().setOffline(false);
    await page.getByRole("alert").waitFor({ state: "detached" });
  });
}

import { PermanentError } from "agent-reach";
import { expect, test } from "vitest";
import { link, panel, shows } from "./browser.ts";

const workflow = `
kind: Workflow
name: digest
steps:
  collect: { call: collect }
  clean: { call: clean, forEach: "\${{ steps.collect.output }}", input: "\${{ item }}" }
  publish: { call: collect, needs: [collect, clean] }
`;

export default function traces({ setUp }) {
  test("a failed workflow opens at the step that failed, as a waterfall and as a graph", async (test) => {
    const { mesh, open } = await setUp(test);
    function clean(text, task) {
      task.usage({ inputTokens: 90, outputTokens: 10, cost: 0.25 });
      if (text === "") throw new PermanentError("there is no text");
    }
    await mesh.serve({ name: "editor", capabilities: { collect: () => [""], clean } });
    await mesh.config.apply([{ name: "digest.yaml", text: workflow }]);
    await mesh.call("digest", null).catch(() => {});

    const page = await open("/traces");
    await page
      .getByRole("row", { name: /^digest .* failed/ })
      .getByRole("link")
      .first()
      .click();
    await shows(page.getByRole("treeitem", { selected: true }), /^clean\[0\] clean failed editor .* 100 0\.25$/);
    await shows(page.locator("main > .note"), "clean[0] (clean) failed on editor there is no text");
    await shows(panel(page, "clean[0]"), /there is no text.*Agent editor/);

    await link(page, "Graph").click();
    await shows(
      panel(page, "Workflow"),
      /collect collect succeeded clean 1 × clean failed 1 failed or fell back publish collect not run/,
    );
    expect(await page.locator(".edge").count()).toBe(2);
  });

  test("a large trace has only the lines in sight in the page, and works by keyboard", async (test) => {
    const { mesh, open } = await setUp(test);
    const children = 1100;
    const spread = (_, task) =>
      Promise.all(Array.from({ length: children }, (_, at) => task.call("leaf", at, { key: `leaf-${at}` })));
    await mesh.serve({ name: "tree", concurrency: 200, capabilities: { spread, leaf: (at) => at } });
    const root = await mesh.submit("spread", null);
    await root.result();

    const page = await open(`/traces/${root.id}`);
    const [lines, chosen] = [page.getByRole("treeitem"), page.getByRole("treeitem", { selected: true })];
    await shows(page.getByRole("main"), "Tasks 1,101");
    await page.getByRole("tree").press("End");
    await expect.poll(() => chosen.getAttribute("aria-posinset")).toBe(String(children));
    expect(await lines.count()).toBeLessThan(50);

    for (const key of ["ArrowLeft", "ArrowLeft"]) await page.keyboard.press(key);
    await expect.poll(() => lines.count()).toBe(1);
    for (const key of ["ArrowRight", "ArrowDown", "ArrowDown"]) await page.keyboard.press(key);
    await expect.poll(() => chosen.getAttribute("aria-posinset")).toBe("2");
    const [, at] = /^leaf-(\d+)/.exec(await chosen.innerText());
    await page.keyboard.press("Enter");
    await shows(panel(page, "Output"), `Output ${at}`);
  });
}

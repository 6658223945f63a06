import { describe } from "vitest";
import { useGateway } from "../gateway/scene.ts";
import { signIn, useBrowser } from "./browser.ts";

const newPage = useBrowser();
const gateway = useGateway({ auth: true, limits: { totalsFlushMs: 100, alertHoldMs: 400 } });

const scene = {
  gateway,
  newPage,
  /** A namespace of the test's own, and a way into its console by the sign-in form. */
  async setUp(test) {
    const own = await gateway.namespace(test);
    async function open(view: string, token = gateway.adminToken) {
      const page = await newPage(test, gateway.url);
      await page.goto(`${gateway.url}/?namespace=${own.name}#${view}`);
      await signIn(page, token);
      return page;
    }
    return { ...own, mesh: own.admin, open };
  },
};

for (const [file, suite] of Object.entries(import.meta.glob("./*.suite.ts", { eager: true }))) {
  describe(file.replace(/^\.\/|\.suite\.ts$/g, ""), () => suite.default(scene));
}

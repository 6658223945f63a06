import { connect } from "agent-reach";
import { expect, test } from "vitest";
import { clusterEnv, spawnReach, startReach } from "../support/processes.ts";
import type { Scene } from "./scene.ts";

export function testServiceKeys(scene: Scene) {
  test.runIf(process.env.REACH_TEST_DRIVERS === "cluster")(
    "a service with no key, or the wrong one, names the setting to change",
    async ({ onTestFinished }) => {
      const { urls, innerUrls } = scene.mesh;
      const orchestrator = spawnReach(["service", "orchestrator", "--port", "0"], { env: { REACH_URL: urls[0] } });
      onTestFinished(() => orchestrator.stop());
      const peers = { REACH_REGISTRY_URL: innerUrls.registry, REACH_CONTEXT_HUB_URL: innerUrls.hub };
      const env = { ...clusterEnv(), ...peers, REACH_ADMIN_TOKEN: "the-admin-token-of-another-mesh" };
      const router = await startReach(["service", "router", "--port", "0"], { env });
      onTestFinished(() => router.stop());

      const { issued } = await (await scene.namespace({ onTestFinished })).as("shop");
      await expect(connect({ url: router.url, token: issued.token })).rejects.toThrow(
        /^the registry .* refuses this router's key; .* REACH_ADMIN_TOKEN/,
      );
      await orchestrator.waitFor(/set REACH_SERVICE_KEY to .*service-key orchestrator/);
    },
  );
}

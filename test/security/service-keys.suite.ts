import { Channel } from "@agent-reach/protocol";
import { Health, HealthCheckResponse_ServingStatus as ServingStatus } from "@agent-reach/protocol/health";
import { RouterService } from "@agent-reach/protocol/router";
import { connect } from "agent-reach";
import { expect, test } from "vitest";
import { startService } from "../../packages/mesh/src/cluster.ts";
import { clusterEnv, spawnReach } from "../support/processes.ts";
import { isEmbedded, type Scene } from "./scene.ts";

const apart = test.skipIf(isEmbedded);
const keyRefused = /^the registry .* refuses this router's key; .* REACH_ADMIN_TOKEN/;

export function testServiceKeys(scene: Scene) {
  apart("an orchestrator with no key names the setting to change", async () => {
    const env = { REACH_URL: scene.mesh.urls[0] };
    const orchestrator = spawnReach(["service", "orchestrator", "--port", "0"], { env });
    await orchestrator.waitFor(/set REACH_SERVICE_KEY to .*service-key orchestrator/);
  });

  apart("a router with no admin token, or another mesh's, is not ready and serves nobody", async (context) => {
    const { registry, hub } = scene.mesh.innerUrls;
    const common = { ...clusterEnv(), REACH_REGISTRY_URL: registry, REACH_CONTEXT_HUB_URL: hub };
    const asked = { principal: { namespace: "default", identity: "test" } };
    for (const token of [undefined, "the-admin-token-of-another-mesh"]) {
      const env = { ...common, REACH_ADMIN_TOKEN: token, REACH_LOG_LEVEL: "silent" };
      const router = await startService("router", { listen: { host: "127.0.0.1", port: 0 }, env });
      context.onTestFinished(() => router.stop());
      const channel = new Channel("the router", router.address, { token: () => token });
      context.onTestFinished(() => channel.close());

      await context.expect
        .poll(() => channel.unary(Health.method.check, {}, asked))
        .toMatchObject({ status: ServingStatus.NOT_SERVING });
      await expect(channel.unary(RouterService.method.cancelTask, {}, asked)).rejects.toThrow(keyRefused);
      await expect(connect({ url: router.address, token })).rejects.toThrow(keyRefused);
    }
  });
}

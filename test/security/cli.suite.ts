import { expect } from "vitest";
import { cliPath, runReach, spawnReach } from "../support/processes.ts";
import { startWorker } from "./fence-helpers.ts";
import { adminToken, onOneSet, type Scene } from "./scene.ts";

export function testCli(scene: Scene) {
  onOneSet(
    "a script serves with a token from the command line, within its task's allow, until that is revoked",
    async (context) => {
      const space = await scene.namespace(context);
      const { ran } = await startWorker(space, ["pay"]);
      const env = { REACH_URL: scene.mesh.urls[0] };
      const tokens = (...args) =>
        runReach(["token", ...args, "--namespace", space.name], { env: { ...env, REACH_ADMIN_TOKEN: adminToken } });
      const token = (await tokens("create", "helper", "--serve", "help", "--call", "pay")).stdout.trim();
      const own = { env: { ...env, REACH_TOKEN: token } };
      const script = ["sh", "-c", '"$0" "$1" call pay || echo \'"refused"\'', process.execPath, cliPath];
      const agent = spawnReach(["exec", "--capability", "help", "--", ...script], own);
      await agent.waitFor(/ready to serve help as helper/);

      expect(await space.admin.call("help", null, { allow: ["pay"] })).toBe("helper");
      expect(await space.admin.call("help", null, { allow: [] })).toBe("refused");
      expect(ran).toEqual(["pay for helper"]);

      expect((await tokens("revoke", token)).stdout).toMatch(/of helper is revoked/);
      expect(await agent.exited).toMatchObject({ code: 1 });
      expect(agent.stderr()).toMatch(/outside the "allow".*was revoked/s);
    },
  );
}

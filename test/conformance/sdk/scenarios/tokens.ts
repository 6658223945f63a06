import { echo, failureOf, type Scenario } from "../scenario.ts";

export const tokens: Scenario[] = [
  {
    name: "a token says who a client is, where it is and what it may do",
    strict: true,
    async play({ caller: admin, connect, serve, judge, expect }) {
      const as = async (role, identity, rights) =>
        connect(role, { token: (await admin.tokens.create(identity, rights)).token, namespace: undefined });
      const host = await as("agent", "worker", { serve: ["open", "closed"] });
      await serve({ open: (_, task) => task.caller, closed: echo }, { on: host });
      const shop = await as("caller", "商店", { call: ["open"] });
      expect(await shop.whoami()).toMatchObject({ identity: "商店", namespace: judge.namespace });
      expect(await shop.call("open")).toBe("商店");
      for (const refused of [shop.call("closed"), shop.publish("news", 1), serve({ other: echo }, { on: host })]) {
        expect(await failureOf(refused)).toMatchObject({ reason: "PERMISSION_DENIED", retryable: false });
      }
    },
  },
  {
    name: "one that is missing or revoked is refused",
    strict: true,
    async play({ caller: admin, connect, serve, expect }) {
      const refused = { reason: "UNAUTHENTICATED", retryable: false };
      expect(await failureOf(connect("caller", { token: undefined }))).toMatchObject(refused);
      await serve({ echo });
      const { id, token } = await admin.tokens.create("shop", { call: ["echo"] });
      const shop = await connect("caller", { token });
      await admin.tokens.revoke(id);
      await expect.poll(() => shop.call("echo").catch((error) => error)).toMatchObject(refused);
    },
  },
  {
    name: "a task's allow binds what its handler calls, even detached",
    async play({ caller, serve, expect }) {
      const attempt = (options, task) => task.call("secret", "leaked", options).catch(({ reason }) => reason);
      await serve({ attempt, secret: echo });
      for (const options of [{}, { detached: true }]) {
        expect(await caller.call("attempt", options, { allow: [] })).toBe("PERMISSION_DENIED");
      }
    },
  },
];

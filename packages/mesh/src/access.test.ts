import { newToken, serviceKeyOf } from "@agent-reach/protocol";
import { createLog } from "@agent-reach/service-kit";
import { expect, test } from "vitest";
import { readAccess } from "./access.ts";

const bridgeKeyFrom = (key: string) => readAccess({ REACH_SERVICE_KEY: key }, createLog("silent")).keyOf("bridge");

test("a service shows its own key, whether it is given that or the admin token, and refuses another's", () => {
  const key = serviceKeyOf("new", "bridge");
  expect([`${key}\r\n`, "new", "new,old"].map(bridgeKeyFrom)).toEqual([key, key, key]);
  for (const other of [serviceKeyOf("new", "gateway"), newToken().token]) {
    expect(() => bridgeKeyFrom(other)).toThrow(/not the bridge's key; .*service-key bridge/);
  }
});

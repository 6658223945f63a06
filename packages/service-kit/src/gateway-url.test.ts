import { expect, test } from "vitest";
import { readGatewayUrl } from "./gateway-url.ts";

const read = (REACH_GATEWAY_URL?: string) => readGatewayUrl({ REACH_GATEWAY_URL });

test("the gateway's address is a base for paths, and a wrong one is refused without being repeated", () => {
  expect([undefined, " ", " HTTPS://a.example/ ", "http://a.example:81/mesh/"].map(read)).toEqual([
    undefined,
    undefined,
    "https://a.example",
    "http://a.example:81/mesh",
  ]);
  for (const wrong of ["a.example", "a.example:8479", "https://a.example/?x=1", "https://user:word@a.example"]) {
    expect(() => read(wrong)).toThrow(/^REACH_GATEWAY_URL must be(?!.*a\.example)/);
  }
});

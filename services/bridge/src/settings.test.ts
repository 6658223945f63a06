import { expect, test } from "vitest";
import { readSettings } from "./settings.ts";

test("hosts are read as people type them, and blank settings count as unset", () => {
  expect(
    readSettings({
      REACH_ACTION_HOSTS: " Orders.internal, *.example.org [0::1]:80, *.Bücher.test,",
      REACH_ENVIRONMENT: " ",
    }),
  ).toEqual({
    allowedHosts: ["orders.internal", "*.example.org", "[::1]:80", "*.xn--bcher-kva.test"],
  });
});

test.each([
  [{ REACH_ACTION_HOSTS: "https://orders.internal" }, "with no scheme or path"],
  [{ REACH_MIDDLEWARE_DIR: "no-such-folder" }, "is not a folder"],
])("%j is refused", (env, message) => {
  expect(() => readSettings(env)).toThrow(message);
});

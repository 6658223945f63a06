import { expect, test } from "vitest";
import { readSettings } from "./settings.ts";

test("options come before variables, and those before the defaults", () => {
  const env = { REACH_URL: " a:1, [::1]:2,\r\n", REACH_NAMESPACE: "团队", REACH_IDENTITY: "小李" };
  expect(readSettings({}, {})).toEqual({
    addresses: ["127.0.0.1:8478"],
    namespace: "default",
    identity: "anonymous",
    credentials: {},
  });
  expect(readSettings({}, env)).toMatchObject({ addresses: ["a:1", "[::1]:2"], namespace: "团队", identity: "小李" });
  expect(readSettings({ url: ["b:1,c:2", "d:3"], namespace: "n", identity: "me" }, env)).toEqual({
    addresses: ["b:1", "c:2", "d:3"],
    namespace: "n",
    identity: "me",
    credentials: {},
  });
});

test.each([
  [{ url: "http://a:1" }, {}, /url "http:\/\/a:1".*no scheme/],
  [{ url: "a:70000" }, {}, /host:port/],
  [{}, { REACH_URL: "a" }, /REACH_URL "a"/],
  [{ url: [] }, {}, /names no router/],
  [{ url: 8478 }, {}, /"url" of connect must be a string, not 8478/],
  [{ namspace: "n" }, {}, /no option "namspace"; the nearest is "namespace"/],
  [{ identity: "a\nb" }, {}, /control character/],
  ["a:1", {}, /must be an object/],
])("refuses %o with %o", (options, env, message) => {
  expect(() => readSettings(options, env)).toThrow(message);
});

test("a token that is given in place of its file is not shown", () => {
  const refusal = /^REACH_TOKEN_FILE cannot be read \(ENOENT\); (?!.*hunter2).* in REACH_TOKEN$/;
  expect(() => readSettings({}, { REACH_TOKEN_FILE: "hunter2" })).toThrow(refusal);
});

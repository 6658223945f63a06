import { expect, test } from "vitest";
import { httpPortOf } from "./listening.ts";

test("only a mesh on the usual port takes the usual port of the gateway", () => {
  const given = [
    {},
    { port: 8478 },
    { port: 0 },
    { port: 8479 },
    { port: 0, httpPort: 8479 },
    { port: 0, httpPort: 0 },
  ];
  expect(given.map((flags) => httpPortOf(flags))).toEqual([8479, 8479, 0, 0, 8479, 0]);
  const registry = { port: 8480, httpPort: 9480 };
  expect([{}, { port: 8478 }].map((flags) => httpPortOf(flags, registry))).toEqual([9480, 0]);
  expect(() => httpPortOf({ httpPort: 8478 })).toThrow("cannot share port 8478");
});

import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";

test("the public types accept and refuse what type-tests/usage.ts says", async () => {
  const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
  const project = fileURLToPath(new URL("../type-tests", import.meta.url));
  const { stdout, code = 0 } = await promisify(execFile)(process.execPath, [tsc, "-p", project]).catch(
    (error) => error,
  );
  expect({ stdout, code }).toEqual({ stdout: "", code: 0 });
});

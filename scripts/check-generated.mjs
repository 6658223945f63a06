// Fails if the committed code is not what the protos generate. It changes nothing in the work tree.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const generated = "packages/protocol/src/gen";
const fresh = mkdtempSync(join(tmpdir(), "reach-generated-"));
try {
  execFileSync("buf", ["generate", "--output", fresh], { stdio: "inherit" });
  if (spawnSync("diff", ["-rq", generated, join(fresh, generated)], { stdio: "inherit" }).status !== 0) {
    console.error(`${generated} does not match proto/; run "npm run generate" and commit the result`);
    process.exitCode = 1;
  }
} finally {
  rmSync(fresh, { recursive: true });
}

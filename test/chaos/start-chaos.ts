import { chmodSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { startChild } from "../../scripts/child.mjs";

const script = fileURLToPath(new URL("run.mjs", import.meta.url));

/** With a temporary folder of its own, to see what it leaves. */
export function startChaos(flags) {
  const folder = mkdtempSync(join(tmpdir(), "reach-chaos-test-"));
  chmodSync(folder, 0o755); // Postgres may run as another user.
  const run = startChild(process.execPath, [script, ...flags.split(" ")], { env: { TMPDIR: folder } });
  onTestFinished(async () => {
    await run.stop();
    rmSync(folder, { recursive: true });
  });
  return {
    ...run,
    summary: () => JSON.parse(run.stdout().trimEnd().split("\n").at(-1)),
    leftovers: () => readdirSync(folder).filter((name) => name.startsWith("reach-")),
  };
}

// Runs before each test file, so that it leaves nothing to the next one in its process.
import { afterAll, vi } from "vitest";
import { cleanUpFile } from "./clean-up.ts";

afterAll(async () => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  await cleanUpFile();
});

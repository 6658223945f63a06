// Test files share a process, in which this module is loaded once, so the hook that ends a file is in each-file.ts.
import { onTestFinished, TestRunner } from "vitest";

const afterFile: (() => unknown)[] = [];

/** When the running test ends or, outside a test, when its file does. */
export function cleanUpLater(cleanUp: () => unknown) {
  if (TestRunner.getCurrentTest()) onTestFinished(async () => void (await cleanUp()));
  else afterFile.push(cleanUp);
}

export async function cleanUpFile() {
  for (const cleanUp of afterFile.splice(0).reverse()) await cleanUp();
}

import { expect, test } from "vitest";
import { fromMetadata, toMetadata } from "./principal.ts";

test("a header that names an empty namespace is refused, and is not taken for none", () => {
  const metadata = toMetadata({ namespace: "", identity: "bare" });
  expect(fromMetadata(metadata).namespace).toBe("default");
  metadata.set("reach-namespace", "");
  expect(() => fromMetadata(metadata)).toThrow(/namespace.*empty/);
});

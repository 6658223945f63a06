import { describe } from "vitest";
import { projectsSuite } from "../projects/projects.suite.ts";
import { blobRemovalSuite } from "./blobs.suite.ts";
import { removalSuite } from "./entries.suite.ts";

export function cleanUpSuite(hub) {
  describe("clean-up of entries", () => removalSuite(hub));
  describe("clean-up of blobs", () => blobRemovalSuite(hub));
  describe("clean-up of projects", () => projectsSuite(hub));
}

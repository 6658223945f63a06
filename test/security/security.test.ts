// The suites of identities, rights and audit. They share one mesh: each exports a function of the scene.
import { describe } from "vitest";
import { isEmbedded, useSecureMesh } from "./scene.ts";

/** The embedded drivers alone run those whose rules are the same code on any; the cluster's, the one with a second mesh. */
const leftOut = isEmbedded ? ["audit-outages"] : ["allow", "callbacks", "fences", "notice-rights", "workflow-rights"];

const scene = useSecureMesh();
for (const [file, suite] of Object.entries(import.meta.glob("./*.suite.ts", { eager: true }))) {
  const name = file.replace(/^\.\/|\.suite\.ts$/g, "");
  describe.skipIf(leftOut.includes(name))(name, () => {
    for (const define of Object.values(suite)) define(scene);
  });
}

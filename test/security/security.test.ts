// The suites of identities, rights and audit. They share one mesh: each exports a function of the scene.
import { describe } from "vitest";
import { useSecureMesh } from "./scene.ts";

const scene = useSecureMesh();
for (const [file, suite] of Object.entries(import.meta.glob("./*.suite.ts", { eager: true }))) {
  describe(file.replace(/^\.\/|\.suite\.ts$/g, ""), () => {
    for (const define of Object.values(suite)) define(scene);
  });
}

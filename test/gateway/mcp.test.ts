// MCP, both ways. The suites share one mesh: each exports a function of the scene.
import { describe } from "vitest";
import { useGateway } from "./scene.ts";

const scene = useGateway({ auth: true });
for (const [file, suite] of Object.entries(import.meta.glob("./mcp/*.suite.ts", { eager: true }))) {
  describe(file.replace(/^\.\/mcp\/|\.suite\.ts$/g, ""), () => {
    for (const define of Object.values(suite)) define(scene);
  });
}

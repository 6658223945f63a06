import { describe } from "vitest";
import { bordersSuite } from "./spans/borders.suite.ts";
import { chainsSuite } from "./spans/chains.suite.ts";
import { exporterSuite } from "./spans/exporter.suite.ts";
import { samplingSuite, unexportedSuite } from "./spans/sampling.suite.ts";
import { meshWithReceiver } from "./spans/scene.ts";

describe("a mesh that exports every span", () => {
  const scene = meshWithReceiver({ routers: 2 });
  chainsSuite(scene);
  bordersSuite(scene);
});
describe("a mesh that samples, and exports payloads", samplingSuite);
describe("a mesh that exports nothing", unexportedSuite);
describe("the exporter", exporterSuite);

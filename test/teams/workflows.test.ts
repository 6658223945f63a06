// The suites of workflows, which share two meshes. Those take turns, since one event loop carries all their services.
import { describe } from "vitest";
import { testExamples } from "./workflow-docs.suite.ts";
import { testFailures } from "./workflow-failures.suite.ts";
import { testPayloads } from "./workflow-payloads.suite.ts";
import { testScale } from "./workflow-scale.suite.ts";
import { useWorkflows } from "./workflow-scene.ts";
import { testSteps } from "./workflow-steps.suite.ts";

describe("a run that is kept in memory", () => {
  const scene = useWorkflows();
  describe.concurrent("beside others", () => {
    testFailures(scene);
    testSteps(scene);
    testPayloads(scene);
    testExamples(scene);
  });
});

// It is replayed from the top again and again, and must come to the same end.
describe("a run that is parked at every wait", () => {
  const scene = useWorkflows({ parkAfterMs: 1 });
  describe.concurrent("beside others", () => {
    testFailures(scene);
    testSteps(scene);
  });
  describe("alone", () => testScale(scene));
});

// Every scenario of the SDKs' conformance suite, each way between TypeScript and Python.
import { describe, test } from "vitest";
import { play } from "../conformance/sdk/stage.ts";
import { definePairing, topics } from "../conformance/sdk/suite.ts";

export function testSdks() {
  definePairing("typescript", "python-blocking");
  definePairing("python-async", "typescript");

  describe.concurrent("the suite fails an SDK that", () => {
    test.for([
      ["puts spaces in the text of a default key", "a default key follows from the call"],
      ["forgets the entries that a child wrote", "one chain runs through a parent and its child"],
      ["retries a parent for its child's failure", "a child's failure fails its parent at once"],
    ])("%s", async ([, name], context) => {
      const scenario = Object.values(topics)
        .flat()
        .find((one) => one.name.startsWith(name));
      const playing = play(scenario, { caller: "typescript", agent: "broken" }, context);
      await context.expect(playing).rejects.toMatchObject({ name: "AssertionError" });
    });
  });
}

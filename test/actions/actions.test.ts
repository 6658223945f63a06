// The suites of actions, which share one mesh.
import { describe } from "vitest";
import { testBridge, testBridgeAlone } from "./bridge.suite.ts";
import { testCallbacks } from "./callbacks.suite.ts";
import { testConfirmation, testConfirmationAlone } from "./confirm.suite.ts";
import { testFences } from "./fences.suite.ts";
import { testMiddleware } from "./middleware.suite.ts";
import { openApiSettings, testImportCommand, testOpenApi } from "./openapi.suite.ts";
import { testOrderExample } from "./order-example.suite.ts";
import { testRequests } from "./requests.suite.ts";
import { useActions } from "./scene.ts";
import { testSecrets } from "./secrets.suite.ts";

const scene = useActions({}, { ...openApiSettings, REACH_SECRET_ORDERS: "orders-secret-for-tests" });

// These stop the bridge, tamper with it or keep it busy. They come first, while it has few namespaces to start in.
describe("alone", () => {
  testBridgeAlone(scene);
  describe("confirmation", () => testConfirmationAlone(scene));
  testOrderExample(scene);
});

describe.concurrent("beside others", () => {
  testSecrets();
  testBridge(scene);
  testFences(scene);
  describe("confirmation", () => {
    testConfirmation(scene);
    testCallbacks(scene);
  });
});

// The mesh only carries these to the bridge and back, so they run on one set of drivers.
describe.runIf(process.env.REACH_TEST_DRIVERS === "embedded")("on any drivers", () => {
  describe.concurrent("requests and replies", () => {
    testMiddleware(scene);
    testRequests(scene);
  });
  // An import holds up the process, which the mesh shares.
  describe("documents", () => testOpenApi(scene));
  describe("with no mesh", testImportCommand);
});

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

// The mesh only carries these to the bridge and back, so they run on one set of drivers.
const isEmbedded = process.env.REACH_TEST_DRIVERS === "embedded";

describe.concurrent("beside others", () => {
  testSecrets();
  testBridge(scene);
  testFences(scene);
  describe("confirmation", () => {
    testConfirmation(scene);
    testCallbacks(scene);
  });
  describe.runIf(isEmbedded)("requests and replies", () => {
    testMiddleware(scene);
    testOpenApi(scene);
    testRequests(scene);
  });
});

// These stop the bridge, tamper with it or keep it busy.
describe("alone", () => {
  testOrderExample(scene);
  testBridgeAlone(scene);
  describe("confirmation", () => testConfirmationAlone(scene));
});

describe.runIf(isEmbedded)("with no mesh", testImportCommand);

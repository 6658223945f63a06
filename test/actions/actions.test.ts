// The suites of actions, which share one mesh.
import { describe } from "vitest";
import { testBridge, testBridgeAbsence } from "./bridge.suite.ts";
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

describe.concurrent("beside others", () => {
  testSecrets();
  testBridge(scene);
  testFences(scene);
  testMiddleware(scene);
  testOpenApi(scene);
  testRequests(scene);
  describe("confirmation", () => {
    testConfirmation(scene);
    testCallbacks(scene);
  });
});

// These stop the bridge.
describe("alone", () => {
  testOrderExample(scene);
  testBridgeAbsence(scene);
  describe("confirmation", () => testConfirmationAlone(scene));
});

describe("with no mesh", testImportCommand);

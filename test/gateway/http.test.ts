// The suites of the HTTP routes, which share one mesh.
import { describe } from "vitest";
import { testBrowsers } from "./browsers.suite.ts";
import { testCalls } from "./calls.suite.ts";
import { testEvents } from "./events.suite.ts";
import { testOpenApi } from "./openapi.suite.ts";
import { testOperating } from "./operating.suite.ts";
import { testResources } from "./resources.suite.ts";
import { useGateway } from "./scene.ts";
import { testStopping } from "./stopping.suite.ts";

const scene = useGateway({ auth: true, limits: { noAgentMs: 1_000, maxPayloadBytes: 2 * 1024 * 1024 } });

describe.concurrent("over HTTP", () => {
  describe("calls", () => testCalls(scene));
  describe("events", () => testEvents(scene));
  describe("resources", () => testResources(scene));
  describe("operating", () => testOperating(scene));
  describe("the OpenAPI document", () => testOpenApi(scene));
  describe("browsers", () => testBrowsers(scene));
  describe("stopping", () => testStopping(scene));
});

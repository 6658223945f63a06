import { afterEach, describe, expect, test, vi } from "vitest";
import { checkHost } from "./allowed-hosts.ts";
import { testCredentials } from "./credentials.suite.ts";
import { Endpoint, ranked } from "./endpoint.ts";
import { testEndpoints, testOrigins } from "./endpoints.suite.ts";
import { testMapping } from "./mapping.suite.ts";
import { testReplies } from "./replies.suite.ts";

describe.concurrent("mapping", testMapping);
describe.concurrent("credentials", testCredentials);
describe.concurrent("replies", testReplies);
describe.concurrent("endpoints", testEndpoints);
describe.concurrent("origins", testOrigins);

test("a listed domain covers the hosts below it and no look-alike", () => {
  const allowed = ["*.Example.com", "orders:443"];
  for (const url of ["http://a.b.example.com:81", "https://orders"]) checkHost(url, allowed);
  for (const url of ["http://example.com", "http://badexample.com", "http://a.example.com.test", "http://orders"]) {
    expect(() => checkHost(url, allowed)).toThrow("is not among the hosts");
  }
});

describe("the choice among endpoints", () => {
  afterEach(() => vi.useRealTimers());

  test("goes by the latency of calls, then by load, and measures anew after an interval", async () => {
    vi.useFakeTimers();
    const health = { latencyMs: 1, failures: 0, passedAt: 0, check: { intervalMs: 30_000 } };
    const endpoints = ["slow", "quick"].map((name) => new Endpoint(new URL(`http://127.0.0.1/${name}`), health));
    const best = () => ranked(endpoints)[0];
    async function call() {
      const endpoint = best();
      await endpoint.measured(async () => vi.advanceTimersByTime(endpoint === endpoints[0] ? 100 : 30));
      return endpoint.basePath;
    }
    expect([await call(), await call(), await call(), await call()]).toEqual(["/slow", "/quick", "/quick", "/quick"]);
    for (let count = 0; count < 3; count++) {
      expect(best().basePath).toBe("/quick");
      best().measured(() => new Promise(() => {}));
    }
    expect(best().basePath).toBe("/slow");
    vi.advanceTimersByTime(30_000);
    expect(endpoints[0].expectedMs).toBe(1);
  });
});

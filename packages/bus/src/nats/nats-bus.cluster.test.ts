import { randomBytes } from "node:crypto";
import { busSuite } from "../bus.suite.ts";
import { openNatsBus } from "./nats-bus.ts";

busSuite((options) => {
  const mesh = `bus_${randomBytes(6).toString("hex")}`;
  const url = process.env.REACH_TEST_NATS_URL as string;
  // The server reserves a stream's bound on its disk, and every test has streams of its own.
  const open = () => openNatsBus({ url, mesh, warn: console.warn, maxLogBytes: 8 * 1024 * 1024, ...options });
  return Promise.all([open(), open()]);
});

import { expect, test } from "vitest";
import { useGateway } from "./scene.ts";

const scene = useGateway({ auth: true });

test("a page on another origin is refused", async (context) => {
  const { fetch } = await scene.namespace(context);
  expect((await fetch("/mcp", { headers: { origin: "https://elsewhere.example" } })).status).toBe(403);
  expect((await fetch("/nothing")).status).toBe(404);
});

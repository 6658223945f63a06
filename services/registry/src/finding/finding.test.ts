import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { LocalModel } from "./local-model.ts";
import { decoys, nearnessTo } from "./nearness.ts";
import { RequestVectors } from "./request-vectors.ts";
import { readEmbeddingSettings } from "./settings.ts";
import { unit } from "./vectors.ts";

const settings = (MODEL, URL?, API_KEY?) =>
  readEmbeddingSettings({ REACH_EMBEDDING_MODEL: MODEL, REACH_EMBEDDING_URL: URL, REACH_EMBEDDING_API_KEY: API_KEY });

test("blank settings are none, and an endpoint may be written with or without its last part", () => {
  expect(settings(" ", "", "")).toBeUndefined();
  expect(settings(" a/b\r")).toEqual({ model: "a/b" });
  for (const end of ["", "/", "/embeddings", "/embeddings/"]) {
    expect(settings("m", `https://a.example/v1${end}?v=1`).url.href).toBe("https://a.example/v1/embeddings?v=1");
  }
});

test.each([
  [["m", "", "secret"], "without REACH_EMBEDDING_URL"],
  [["", "https://a.example"], "without REACH_EMBEDDING_MODEL"],
  [["m", "secret"], "an http or https URL"],
  [["m", "https://me:secret@a.example"], "with no user"],
  [["m", "https://a.example", "Bearer secret"], "give the key alone"],
])("the settings %j are refused, and not repeated", (given, cause) => {
  expect(() => settings(...given)).toThrow(cause);
  expect(() => settings(...given)).not.toThrow("secret");
});

test.each([
  [import.meta.dirname, "has neither onnx/model.onnx"],
  ["./no/such/folder", "neither a folder nor a name on a hub"],
])("a local model that cannot start says why (%#)", async (name, cause) => {
  await expect(new LocalModel(name, {}).embed(["hi"])).rejects.toThrow(cause);
});

test("a local model without its library names the command that installs it", async ({ skip }) => {
  const folders = createRequire(import.meta.url).resolve.paths("a") ?? [];
  skip(
    folders.some((folder) => existsSync(`${folder}/@huggingface/transformers`)),
    "it is installed here",
  );
  const command = "npm install --ignore-scripts @huggingface/transformers@4";
  await expect(new LocalModel("some/model", {}).embed(["hi"])).rejects.toThrow(command);
});

test("a model that falls behind is given no more requests until it has answered some", async () => {
  const answers = [];
  const requests = new RequestVectors(() => new Promise((resolve) => answers.push(resolve)));
  const asked = Array.from({ length: 300 }, (_, i) => requests.of("a", `request ${i}`));
  expect([answers.length, asked.at(-1)]).toEqual([256, undefined]);
  expect(requests.of("a", " request 0")).toBe(asked[0]);
  answers[0](unit([1]));
  await asked[0];
  expect(requests.of("a", "one more")).toBeDefined();
});

/** `shared` is what all of a model's vectors have in common, and the rest are axes of their own. */
function vector(shared: number, ...axes: number[]) {
  const numbers = Array(100).fill(0);
  for (const axis of axes) numbers[axis] = 1 / Math.sqrt(axes.length);
  return unit([shared, ...numbers]);
}

test.each([0, 2])("nearness is the same whatever all vectors share (%d)", (shared) => {
  const nearness = nearnessTo(
    vector(shared, 90, 91),
    decoys.map((_, i) => vector(shared, i)),
  );
  expect(nearness(vector(shared, 90, 91))).toBeCloseTo(1);
  expect(nearness(vector(shared, 90, 92))).toBeCloseTo(0.5);
  expect(nearness(vector(shared, 93))).toBeCloseTo(0);
});

test("a model has no say on a request that it cannot tell from several decoys", () => {
  const alike = (count) => decoys.map((_, i) => (i < count ? vector(0, 90, i) : vector(0, i)));
  expect(nearnessTo(vector(0, 90, 91), alike(12))).toBeUndefined();
  expect(nearnessTo(vector(0, 90, 91), alike(3))).toBeDefined();
  expect(nearnessTo(vector(0), alike(0))).toBeUndefined();
});

// Imported actions at work. OPENAPI_DOCUMENTS, a list of paths, tries other documents and prints what became of them.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { test } from "vitest";
import { runReach, tempFolder } from "../support/processes.ts";
import { secrets } from "./openapi/mock.ts";
import { prepareTrial, tryDocument } from "./openapi/trial.ts";
import type { Scene } from "./scene.ts";

export const openApiSettings = Object.fromEntries(
  Object.entries(secrets).map(([name, value]) => [`REACH_SECRET_${name}`, value]),
);

const example = (name: string) =>
  fileURLToPath(new URL(`../../node_modules/@readme/oas-examples/${name}`, import.meta.url));
const petstore = example("3.0/json/petstore.json");
const awkward = fileURLToPath(new URL("openapi/awkward.yaml", import.meta.url));

export function testOpenApi(scene: Scene) {
  test.for([
    ["the Petstore", petstore, 20, 0],
    ["the Star Trek API", example("3.0/json/star-trek.json"), 120, 0],
    ["every style of parameter", example("3.1/yaml/parameters-style.yaml"), 22, 3],
    ["every security scheme", example("3.1/json/security.json"), 14, 1],
    ["awkward names and bodies", awkward, 8, 0],
  ])("OpenAPI: each operation of %s works against its mock, or is named", async ([, path, working, unsupported], t) => {
    const result = await tryDocument(scene, t, path);
    t.expect(result.failing).toEqual({});
    t.expect([result.working, Object.keys(result.unsupported).length]).toEqual([working, unsupported]);
  });

  test("OpenAPI: the mesh refuses what the document does, and a file arrives whole", async (t) => {
    const { mock, apply } = await prepareTrial(scene, t, petstore);
    const { caller } = await apply({ prefix: "pets", operations: ["addPet", "findPetsByStatus", "uploadFile"] });
    for (const [name, input, message] of [
      ["pets.addPet", { body: { name: "Rex" } }, "input.body.photoUrls is required"],
      ["pets.findPetsByStatus", { status: ["lost"] }, "input.status[0] must be one of"],
      ["pets.findPetsByStatus", { status: ["sold"], limit: 1 }, "input.limit is not allowed"],
    ]) {
      await t.expect(caller.call(name, input)).rejects.toThrow(message);
    }
    await caller.call("pets.uploadFile", { petId: 7, body: { file: new File(["a picture"], "rex.png") } });
    t.expect(mock.seen).toMatchObject([{ parameters: { "path petId": 7 }, body: { file: "a picture" } }]);
  });

  test("OpenAPI: the mock refuses what the document does", async (t) => {
    const { mock } = await prepareTrial(scene, t, petstore);
    const token = { authorization: `Bearer ${secrets.OPENAPI_TOKEN}` };
    const json = { ...token, "content-type": "application/json" };
    for (const [method, path, headers, body, problem] of [
      ["PATCH", "/pet", token, undefined, "there is no PATCH"],
      ["GET", "/pet/7", token, undefined, "credentials are wrong"],
      ["GET", "/store/order/11", {}, undefined, "must be <= 10"],
      ["GET", "/pet/findByStatus", token, undefined, "status is missing"],
      ["GET", "/pet/findByStatus?status=sold,pending", token, undefined, "allowed values"],
      ["GET", "/user/logout?all=true", {}, undefined, "is not declared"],
      ["POST", "/pet", json, undefined, "the body is missing"],
      ["POST", "/pet", json, '{"name":"Rex"}', "photoUrls"],
      ["POST", "/pet", token, "Rex", "is not taken"],
    ]) {
      const reply = await fetch(mock.server + path, { method, headers, body });
      t.expect(await reply.json()).toEqual({ refused: t.expect.stringContaining(problem) });
    }
  });

  for (const path of process.env.OPENAPI_DOCUMENTS?.match(/\S+/g) ?? []) {
    test(`another document: ${path}`, { timeout: 900_000 }, async (t) => {
      const result = await tryDocument(scene, t, path);
      console.log(JSON.stringify({ path, ...result }));
      t.expect(Object.keys(result.failing)).toEqual([]);
    });
  }
}

/** Apart from the concurrent ones, since a process belongs to the one test that is running. */
export function testImportCommand() {
  test("OpenAPI: the command writes a file or stdout with no mesh, and names what it left", async ({ expect }) => {
    const out = join(tempFolder(), "actions", "api.yaml");
    const document = example("3.1/json/security.json");
    const reach = (args: string[], input?: Buffer) => runReach(["import", "openapi", ...args], { input });
    const [saved, piped] = await Promise.all([reach([document, "--out", out]), reach(["-"], readFileSync(document))]);
    expect(saved).toMatchObject({ code: 0, stdout: "" });
    expect(saved.stderr).toMatch(
      /POST \/anything\/mutualTLS is not imported: .*\nImported 14 of 15 .*\n.*REACH_SECRET_/,
    );
    const again = await reach([petstore, "--out", out]);
    expect(again).toMatchObject({ code: 1, stderr: expect.stringContaining("give --force to replace it") });
    expect(readFileSync(out, "utf8")).toBe(piped.stdout);
  });
}

// The reader needs parts of JSON that Node 20 lacks, so it runs where it does in the console.
import { readFile } from "node:fs/promises";
import fc from "fast-check";
import { transformWithOxc } from "vite";
import { expect, test } from "vitest";
import { seeded } from "../inputs/chance.ts";
import { oddText, spoilText } from "../inputs/damage.ts";

const reader = new URL("../../packages/console/src/mesh/json.ts", import.meta.url);

const number = fc.oneof(
  fc.constantFrom("-0", "1.0", "1E2", "1e400", "1e-400", "18446744073709551617"),
  fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,24})?([eE][+-]?\d{1,3})?$/),
);
const string = fc.oneof(oddText, fc.string({ unit: "binary" })).map((text) => JSON.stringify(text));
/** An object would put keys that are whole numbers first. */
const keys = fc.uniqueArray(fc.constantFrom("a", "", "__proto__", "toJSON", "rawJSON", "source", "译"), {
  maxLength: 4,
});
/** Text that `JSON.stringify` would write, but for its numbers. */
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    number,
    string,
    fc.constantFrom("true", "false", "null"),
    fc.array(tie("json"), { maxLength: 4 }).map((items) => `[${items}]`),
    keys
      .chain((names) => fc.tuple(...names.map((name) => tie("json").map((value) => `"${name}":${value}`))))
      .map((members) => `{${members}}`),
  ),
}));

function plainly(text: string) {
  try {
    return { value: JSON.parse(text) };
  } catch {
    return undefined;
  }
}

export default function exactJson({ newPage }) {
  /** Gives what the console would show of a text, or the error. Both travel as JSON, which any string survives. */
  async function readerIn(test) {
    const page = await newPage(test, "data:");
    const { code } = await transformWithOxc(await readFile(reader, "utf8"), reader.pathname);
    const module = await page.evaluateHandle(`import("data:text/javascript;base64,${btoa(code)}")`);
    function read({ parseExactly }, quoted) {
      try {
        return JSON.stringify({ shown: JSON.stringify(parseExactly(JSON.parse(quoted))) });
      } catch (error) {
        return JSON.stringify({ error: String(error) });
      }
    }
    return async (text: string) => JSON.parse(await module.evaluate(read, JSON.stringify(text)));
  }

  test("any JSON is read digit for digit", async (test) => {
    const read = await readerIn(test);
    await fc.assert(
      fc.asyncProperty(json, async (text) => {
        expect(await read(text)).toEqual({ shown: text });
      }),
      seeded(150),
    );
  });

  test("damaged JSON gives its value, or an error that says what is wrong with it", async (test) => {
    const read = await readerIn(test);
    const outcomes = new Set();
    await fc.assert(
      fc.asyncProperty(json, spoilText, async (valid, spoil) => {
        const text = spoil(valid);
        const [{ shown, error }, expected] = [await read(text), plainly(text)];
        outcomes.add(expected ? "read" : "refused");
        if (expected) expect(plainly(shown), error).toEqual(expected);
        else expect(error).toMatch(/^SyntaxError: .*JSON/s);
      }),
      seeded(250),
    );
    expect(outcomes).toEqual(new Set(["read", "refused"]));
  });
}

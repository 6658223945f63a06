import { ReachError } from "@agent-reach/protocol";
import { InvalidArgumentError } from "commander";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { patience, seeded } from "./chance.ts";
import { crashWords, oddText, spoilText } from "./damage.ts";
import { documents } from "./parsers/documents.ts";
import { files } from "./parsers/files.ts";
import type { Parser } from "./parsers/parser.ts";
import { settings } from "./parsers/settings.ts";
import { values } from "./parsers/values.ts";

const wrongInput = ["INVALID_ARGUMENT", "INVALID_INPUT", "TOO_LARGE"];
const noise = fc.oneof(fc.string({ unit: "binary" }), oddText);

describe.each(Object.entries({ values, settings, documents, files }))("%s", (_group, parsers) => {
  test.for(Object.entries<Parser>(parsers))("%s", { timeout: patience }, async ([, parser]) => {
    const { valid, parse, reasons = [], lenient, runs = 150 } = parser;
    for (const text of valid) expect(await parse(text)).toSatisfy((result) => result !== undefined && result !== false);

    const spoilt = fc.tuple(fc.constantFrom(...valid), spoilText).map(([text, spoil]) => spoil(text));
    let refusals = 0;
    await fc.assert(
      fc.asyncProperty(fc.oneof({ weight: 9, arbitrary: spoilt }, { weight: 1, arbitrary: noise }), async (text) => {
        try {
          await parse(text);
        } catch (error) {
          const isRefusal =
            error instanceof InvalidArgumentError ||
            (error instanceof ReachError && [...wrongInput, ...reasons].includes(error.reason));
          // A message names the cause, and does not repeat all of a long input.
          if (lenient || !isRefusal || crashWords.test(error.message) || !/^.{10,2500}$/s.test(error.message))
            throw error;
          refusals++;
        }
      }),
      seeded(runs),
    );
    expect(refusals > 0).toBe(!lenient);
  });
});

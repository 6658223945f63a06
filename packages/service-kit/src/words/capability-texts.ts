import { createHash } from "node:crypto";
import type { Capability } from "@agent-reach/protocol/registry";
import { textOfJson } from "./json-text.ts";

/** What is read of a capability, in UTF-16 units. These bound the time and memory that one can cost. */
const maxDescriptionLength = 2_000;
const maxExampleLength = 500;
const maxExamples = 32;

export interface CapabilityTexts {
  /** With its words apart. */
  name: string;
  description: string;
  examples: string[];
}

/** What a capability is found by. */
export function textsOf({ name, description, examplesJson }: Capability): CapabilityTexts {
  const examples = examplesJson.slice(0, maxExamples).map(exampleText);
  return {
    name: partCamelCase(name.replace(/[._\-/:]+/g, " ")),
    description: cut(description, maxDescriptionLength),
    examples: [...new Set(examples)].filter((text) => text !== ""),
  };
}

export const digestBytes = 16;
const digests = new WeakMap<Capability, string>();

/** How a router and the registry name those texts to each other. Each character is one byte, in Latin-1. */
export function digestOfTexts(capability: Capability): string {
  let digest = digests.get(capability);
  if (digest === undefined) {
    const hash = createHash("sha256").update(JSON.stringify(textsOf(capability)));
    digest = hash.digest().toString("latin1", 0, digestBytes);
    digests.set(capability, digest);
  }
  return digest;
}

/** "parsePDFFile" is "parse PDF File", and "listURLs" is "list URLs". */
export function partCamelCase(text: string): string {
  return text.replace(/[A-Z](?:(?<=[a-z\d].)(?=[A-Za-z])|(?<=[A-Z].)(?!s(?![a-z]))(?=[a-z]))/g, " $&");
}

/** A request is its own text, and a sample input gives its keys and values. */
function exampleText(json: string): string {
  // An encoder may spend an escape of six on each character.
  const text = textOfJson(json.slice(0, 6 * maxExampleLength));
  return cut(text.replace(/["\s]{2,}|["\t-\r]/g, " ").trim(), maxExampleLength);
}

function cut(text: string, length: number): string {
  return text.length > length ? text.slice(0, length).replace(/\p{Cs}$/u, "") : text;
}

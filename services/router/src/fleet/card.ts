import { createHash } from "node:crypto";
import { fromJson } from "@agent-reach/config/expressions";
import { compileSchema, type SchemaCheck } from "@agent-reach/protocol";
import type { AgentCard, Capability } from "@agent-reach/protocol/registry";
import SemVer from "semver/classes/semver.js";
import satisfies from "semver/functions/satisfies.js";
import { type Mark, marksInSchema } from "../audit/marks.ts";
import type { Selector } from "../task/selector.ts";

/** An agent's card, as routing needs it. */
export interface Card {
  agent: string;
  concurrency: number;
  offerings: ReadonlyMap<string, Offering>;
}

/** One capability of one card. */
export interface Offering {
  capability: string;
  agent: string;
  agentVersion: string;
  tags: readonly string[];
  version: string;
  semver: SemVer;
  idempotent: boolean;
  confidence: number;
  /** The agent's. */
  metadata(): unknown;
  input: Schema | undefined;
  output: Schema | undefined;
  /** As the card has it. */
  stated: Capability;
}

export interface Schema {
  digest: string;
  check: SchemaCheck;
  marks(): readonly Mark[];
}

/** The registry has checked the card and filled in its defaults. */
export function compileCard(card: AgentCard): Card {
  const { name: agent, version: agentVersion, tags, concurrency, capabilities, metadataJson } = card;
  let parsed: unknown;
  const metadata = (): unknown => (parsed ??= fromJson(metadataJson || "{}"));
  const offerings = capabilities.map((stated): Offering => {
    const { name, version, idempotent, confidence = 1, inputSchemaJson, outputSchemaJson } = stated;
    return {
      capability: name,
      agent,
      agentVersion,
      metadata,
      confidence,
      tags,
      version,
      semver: new SemVer(version),
      idempotent,
      input: schemaOf(inputSchemaJson),
      output: schemaOf(outputSchemaJson),
      stated,
    };
  });
  return { agent, concurrency, offerings: new Map(offerings.map((offering) => [offering.capability, offering])) };
}

function schemaOf(json: string): Schema | undefined {
  if (!json) return undefined;
  // Compiled on first use: a router sees every card, and most schemas are never asked.
  let check: SchemaCheck | undefined;
  let marks: Mark[] | undefined;
  return {
    digest: createHash("sha256").update(json).digest("base64url").slice(0, 12),
    marks: () => (marks ??= marksInSchema(json)),
    check(value, root) {
      check ??= compileSchema("the schema", json);
      return check(value, root);
    },
  };
}

/** Whether the selector lets the offering through, leaving aside what it says of instances. */
export function selects(selector: Selector | undefined, offering: Offering): boolean {
  if (!selector) return true;
  const { agent, tags, version, refusedBy } = selector;
  return (
    (agent === undefined || agent === offering.agent) &&
    (tags === undefined || tags.every((tag) => offering.tags.includes(tag))) &&
    (version === undefined || satisfies(offering.semver, version)) &&
    !(offering.input && refusedBy?.includes(offering.input.digest))
  );
}

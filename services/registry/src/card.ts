import { createHash } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import {
  checkName,
  checkNotOther,
  compileSchema,
  maxTags,
  parsePayload,
  quote,
  ReachError,
  reservedPrefix,
  residentServing,
} from "@agent-reach/protocol";
import { type AgentCard, AgentCardSchema, type Capability } from "@agent-reach/protocol/registry";
import { create, toBinary } from "@bufbuild/protobuf";
import semver from "semver";

/** Encoded, with its defaults filled in. A page of cards must fit in a message. */
const maxCardBytes = 1024 * 1024;
const maxCapabilities = 1_000;
const maxConcurrency = 100_000;
export const defaultVersion = "0.0.0";
const defaultConcurrency = 10;
/** Compiling schemas is slow, and an agent's instances all send the same card. */
const rememberedChecks = 1_000;

/** A card with its digest. It is shared, so nobody changes it. */
export interface SealedCard {
  id: string;
  card: AgentCard;
  /** Its encoded size. */
  bytes: number;
}

export function seal(card: AgentCard): SealedCard {
  const encoded = toBinary(AgentCardSchema, card);
  const id = createHash("sha256").update(encoded).digest().toString("base64url", 0, 16);
  return { id, card, bytes: encoded.length };
}

/** Gives the version as it is stored, which is without a leading "v". */
export function checkVersion(what: string, version: string): string {
  const parsed = semver.parse(version);
  if (!parsed) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      `${what} ${quote(version)} is not semver; write three numbers, as in "1.2.0"`,
    );
  }
  return parsed.build.length > 0 ? `${parsed.version}+${parsed.build.join(".")}` : parsed.version;
}

export class CardChecker {
  readonly #checks = new Map<string, Promise<void>>();

  /** Fills in the defaults, or says what is wrong. */
  async accept(given: AgentCard | undefined): Promise<SealedCard> {
    if (!given) throw new ReachError("INVALID_ARGUMENT", "the agent has no card; send one with at least its name");
    const sealed = seal(complete(given));
    if (sealed.bytes > maxCardBytes) {
      throw new ReachError(
        "TOO_LARGE",
        `the card of agent ${quote(given.name)} is ${sealed.bytes} bytes, and the limit is ${maxCardBytes}; ` +
          "shorten its schemas and examples, or split the agent",
      );
    }
    const check = this.#checks.get(sealed.id) ?? checkJson(sealed.card);
    this.#checks.delete(sealed.id);
    this.#checks.set(sealed.id, check);
    const [oldest = ""] = this.#checks.keys();
    if (this.#checks.size > rememberedChecks) this.#checks.delete(oldest);
    await check;
    return sealed;
  }
}

function complete(card: AgentCard): AgentCard {
  checkName("the agent's name", card.name);
  checkNotOther("the agent's name", card.name);
  const agent = `agent ${quote(card.name)}`;
  const checkCount = (count: number, what: string, limit: number, next: string): void => {
    if (count > limit)
      throw new ReachError("TOO_LARGE", `${agent} has ${count} ${what}, and the limit is ${limit}; ${next}`);
  };
  checkCount(card.capabilities.length, "capabilities", maxCapabilities, "split it into several agents");
  checkCount(card.tags.length, "tags", maxTags, "move some to its metadata");
  checkCount(card.concurrency, "as its concurrency", maxConcurrency, "lower it, and run more instances");
  for (const tag of card.tags) checkName(`a tag of ${agent}`, tag);
  const version = checkVersion(`${agent}: the version`, card.version || defaultVersion);
  checkConfidence(agent, card.confidence);
  const names = new Set<string>();
  const capabilities = card.capabilities.map((capability): Capability => {
    const { name } = capability;
    checkName(`a capability of ${agent}`, name);
    if (name.startsWith(reservedPrefix) && residentServing(name)?.agent !== card.name) {
      const rule = `names that begin with ${quote(reservedPrefix)} are the mesh's own`;
      throw new ReachError("INVALID_ARGUMENT", `${agent} offers ${quote(name)}, and ${rule}; rename it`);
    }
    if (names.has(name)) {
      throw new ReachError(
        "INVALID_ARGUMENT",
        `${agent} offers ${quote(name)} twice; keep one, and serve another version from another agent`,
      );
    }
    names.add(name);
    checkConfidence(`capability ${quote(name)}`, capability.confidence);
    return {
      ...capability,
      confidence: capability.confidence ?? card.confidence,
      version: checkVersion(`capability ${quote(name)}: the version`, capability.version || version),
    };
  });
  const concurrency = card.concurrency || defaultConcurrency;
  return create(AgentCardSchema, { ...card, version, concurrency, tags: [...new Set(card.tags)], capabilities });
}

function checkConfidence(whose: string, confidence = 1): void {
  if (confidence >= 0 && confidence <= 1) return;
  throw new ReachError("INVALID_ARGUMENT", `the confidence of ${whose} is ${confidence}; give a number from 0 to 1`);
}

async function checkJson({ name: agent, metadataJson, capabilities }: AgentCard): Promise<void> {
  const parse = (what: string, json: string): unknown => parsePayload(what, json, maxCardBytes, "INVALID_ARGUMENT");
  const what = `the metadata of agent ${quote(agent)}`;
  const metadata = parse(what, metadataJson || "{}");
  if (typeof metadata !== "object" || metadata === null || Array.isArray(metadata)) {
    throw new ReachError("INVALID_ARGUMENT", `${what} is ${quote(metadataJson)}; give a JSON object`);
  }
  for (const { name, examplesJson, inputSchemaJson, outputSchemaJson } of capabilities) {
    for (const [i, example] of examplesJson.entries()) parse(`example ${i + 1} of capability ${quote(name)}`, example);
    for (const [side, json] of Object.entries({ input: inputSchemaJson, output: outputSchemaJson })) {
      if (json === "") continue;
      const schema = `the ${side} schema of capability ${quote(name)}`;
      parse(schema, json);
      compileSchema(schema, json);
      // A card may hold 2,000 schemas, and renewals must not wait for them all.
      await setImmediate();
    }
  }
}

// An outside agent: its card, and a client for it.
import { AGENT_CARD_PATH, AgentCard } from "@a2a-js/sdk";
import {
  type Client,
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from "@a2a-js/sdk/client";
import { messageOf, quote, ReachError } from "@agent-reach/protocol";
import { guardedFetch, notNamed } from "./guarded-fetch.ts";

export interface RemoteOptions {
  /** The agent's, or its card's. */
  url: URL;
  /** Origins besides that URL's which may be sent requests. */
  origins: readonly string[];
  /** Sent with every request. Their values are secrets. */
  headers: Readonly<Record<string, string>>;
}

export interface Remote {
  card: AgentCard;
  client: Client;
  /** For any text that is logged or stored as a failure, since an agent may repeat what it was sent. */
  withoutSecrets(text: string): string;
}

const cardTimeoutMs = 30_000;
/** A shorter value, such as a version, is no secret, and would be found in ordinary words. */
const minSecretLength = 6;
const bindings = ["JSONRPC", "HTTP+JSON"];
/** Agents on 0.3 are still common, and the SDK translates for them. */
const legacyCompat = { enabled: true };

export async function findRemote({ url, origins: others, headers }: RemoteOptions): Promise<Remote> {
  const origins = new Set([url.origin, ...others]);
  const fetchImpl = guardedFetch({ origins, headers });
  const secrets = Object.values(headers).flatMap((value) => [value, value.replace(/^\S+ +/, "")]);
  const withoutSecrets = (text: string): string =>
    secrets.reduce(
      (rest, secret) => (secret.length >= minSecretLength ? rest.replaceAll(secret, "[secret]") : rest),
      text,
    );

  const cardUrl = new URL(url);
  if (!url.pathname.endsWith(".json")) cardUrl.pathname = `${url.pathname.replace(/\/$/, "")}/${AGENT_CARD_PATH}`;
  const card = await readCard(cardUrl, fetchImpl).catch((error) => {
    const why = withoutSecrets(messageOf(error).replace(/^Failed to fetch .*: (\d+)$/, "its status is $1"));
    throw new ReachError("UNAVAILABLE", `there is no agent's card at ${cardUrl.origin}${cardUrl.pathname}: ${why}`);
  });

  const spoken = card.supportedInterfaces.filter(
    (one) => bindings.includes(one.protocolBinding.toUpperCase()) && URL.canParse(one.url),
  );
  if (!spoken[0]) {
    throw new ReachError("INVALID_ARGUMENT", `the card of ${quote(card.name)} has no URL for ${bindings.join(" or ")}`);
  }
  const supportedInterfaces = spoken.filter((one) => origins.has(new URL(one.url).origin));
  if (supportedInterfaces.length === 0) {
    throw new ReachError("INVALID_ARGUMENT", notNamed("the agent's card points to", new URL(spoken[0].url)));
  }
  const transports = [JsonRpcTransportFactory, RestTransportFactory].map(
    (Factory) => new Factory({ fetchImpl, legacyCompat }),
  );
  const usable = { ...card, supportedInterfaces, securitySchemes: {} };
  return { card, client: await new ClientFactory({ transports }).createFromAgentCard(usable), withoutSecrets };
}

async function readCard(url: URL, send: typeof fetch): Promise<AgentCard> {
  const signal = AbortSignal.timeout(cardTimeoutMs);
  const resolver = new DefaultAgentCardResolver({
    fetchImpl: (to, init) => send(to, { ...init, signal }),
    legacyCompat,
  });
  // The resolver gives most cards as they came, with any field missing.
  return AgentCard.fromJSON(await resolver.resolve(url.href, url.href));
}

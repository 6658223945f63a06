// From the settings to a connection, or to an error that names the setting to change. No message shows a secret.
import { readFileSync } from "node:fs";
import { checkServerIdentity, type PeerCertificate } from "node:tls";
import { messageOf, ReachError } from "@agent-reach/protocol";
import {
  type Authenticator,
  type ConnectionOptions,
  connect,
  jwtAuthenticator,
  type NatsConnection,
  type TlsOptions,
} from "nats";

export interface DialOptions {
  /** `nats://[user:password@ or token@]host:port`, or several with commas between. `tls://` insists on TLS. */
  url: string;
  /** PEM, which is read for each connection. It insists on TLS too. */
  tls?: Readonly<Record<"ca" | "cert" | "key", string | undefined>> | undefined;
  /** The path of a `.creds` file or of an nkey's seed, which is read for each connection; or that text itself. */
  creds?: string | undefined;
}

const seedPattern = /\bSU[A-Z2-7]{56}\b/;
const jwtPattern = /\beyJ[\w-]+\.[\w-]+\.[\w-]+/;

const nextSteps: [RegExp, string][] = [
  [
    /Authorization Violation|Authentication Expired/i,
    "check the user and password or the token in REACH_NATS_URL, or REACH_NATS_CREDS",
  ],
  [
    /self.signed|unable to (verify|get)|signature failure/,
    "set REACH_NATS_TLS_CA to the authority that signed its certificate",
  ],
  [/does not match certificate/, "call it by a name that its certificate has"],
  [
    /after the TLS handshake|alert (unknown ca|\w+ certificate|certificate)/,
    "if it asks for a client certificate, set REACH_NATS_TLS_CERT and REACH_NATS_TLS_KEY to one that it trusts",
  ],
  [/has no TLS/, "turn TLS on there, or give nats:// and no REACH_NATS_TLS_*"],
];

/** `name` names the servers in messages. */
export async function dial(options: DialOptions, timeoutMs: number): Promise<{ name: string; nats: NatsConnection }> {
  const servers = options.url.split(",").map(parseUrl);
  const name = `NATS at ${servers.map(({ host }) => host).join(",")}`;
  const secure = options.tls !== undefined || servers.some(({ protocol }) => protocol === "tls:");
  const credentials = credentialsOf(servers, options.creds);
  let isServerTrusted = false;
  const trusted = (): void => {
    isServerTrusted = true;
  };
  try {
    const nats = await connect({
      servers: servers.map(({ host }) => host),
      ...credentials,
      ...(secure && { tls: tlsOptionsOf(servers, options.tls, trusted) }),
      timeout: Math.min(timeoutMs, 5_000),
      maxReconnectAttempts: -1,
      reconnectTimeWait: 250,
      reconnectJitterTLS: 100,
      ignoreAuthErrorAbort: true,
      pingInterval: Math.ceil(timeoutMs / 2),
      noAsyncTraces: true,
    });
    return { name, nats };
  } catch (error) {
    const { code } = (error ?? {}) as { code?: string };
    let cause = code === "SERVER_OPT_NA" ? "it has no TLS" : messageOf(error).trim();
    // TLS 1.3 refuses a client's certificate only after the handshake, and the client then waits out its time.
    if (code === "TIMEOUT" && isServerTrusted) cause = "no answer after the TLS handshake";
    const nextStep =
      nextSteps.find(([pattern]) => pattern.test(cause))?.[1] ?? "start it with JetStream on, or check REACH_NATS_URL";
    throw new ReachError("UNAVAILABLE", `cannot connect to ${name} (${cause}); ${nextStep}`);
  }
}

function parseUrl(text: string): URL {
  const url = URL.parse(text.includes("://") ? text.trim() : `nats://${text.trim()}`);
  // Anything after the host means that a secret has a "/", "?" or "#", and that part of it was taken for the host.
  const bare = url?.host && /^\/?$/.test(url.pathname + url.search + url.hash);
  if (bare && ["nats:", "tls:"].includes(url.protocol)) return url;
  throw malformedUrl();
}

function malformedUrl(): ReachError {
  const message =
    "REACH_NATS_URL is not of the form nats://[user:password@]host:port; percent-encode any password or token";
  return new ReachError("INVALID_ARGUMENT", message);
}

function credentialsOf(servers: URL[], creds: string | undefined): Partial<ConnectionOptions> {
  const given = new Set(servers.filter(({ username }) => username).map((url) => `${url.username}:${url.password}`));
  if (given.size + Number(creds !== undefined) > 1) {
    const where = given.size > 1 ? "REACH_NATS_URL gives its servers different ones" : "so has REACH_NATS_CREDS";
    throw new ReachError("INVALID_ARGUMENT", `REACH_NATS_URL has credentials, and ${where}; give one set for all`);
  }
  if (creds !== undefined) return { authenticator: authenticatorOf(creds) };
  const [user, pass] = [...given].flatMap((pair) => pair.split(":").map(decoded));
  if (!user) return {};
  return pass ? { user, pass } : { token: user };
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw malformedUrl();
  }
}

function authenticatorOf(creds: string): Authenticator {
  let authenticate = readCreds(creds);
  return (nonce) => {
    try {
      authenticate = readCreds(creds);
    } catch {
      // A throw would close the client for good. The file may be half replaced, so the last good one stands.
    }
    return authenticate(nonce);
  };
}

/** The client's own reader refuses a file with CRLF or without its last line end, and one that is only a seed. */
function readCreds(creds: string): Authenticator {
  const invalid = (fault: string): ReachError =>
    new ReachError(
      "INVALID_ARGUMENT",
      `REACH_NATS_CREDS ${fault}; give the path of a .creds file, or of a user's nkey seed`,
    );
  let text = creds;
  try {
    if (!seedPattern.test(creds)) {
      const bytes = readFileSync(creds);
      text = bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf16le" : "utf8");
    }
  } catch (error) {
    throw invalid(`cannot be read (${(error as NodeJS.ErrnoException).code})`);
  }
  const seed = seedPattern.exec(text)?.[0];
  if (!seed) throw invalid('holds no seed that begins with "SU"');
  const authenticate = jwtAuthenticator(jwtPattern.exec(text)?.[0] ?? "", Buffer.from(seed));
  try {
    authenticate("a trial");
  } catch {
    throw invalid("holds a damaged seed");
  }
  return authenticate;
}

/** The client hands these on to Node's TLS each time that it dials. */
function tlsOptionsOf(servers: URL[], tls: DialOptions["tls"], onTrusted: () => void): TlsOptions {
  const names = servers.map(({ hostname }) => hostname.replace(/^\[|\]$/g, ""));
  const options = {
    get ca() {
      return tls?.ca;
    },
    get cert() {
      return tls?.cert;
    },
    get key() {
      return tls?.key;
    },
    allowPartialTrustChain: tls?.ca !== undefined,
    // For a server that it dials by IP address, the client has Node look for the name "localhost".
    checkServerIdentity(_: string, certificate: PeerCertificate): Error | undefined {
      const mismatches = names.map((name) => checkServerIdentity(name, certificate));
      if (!mismatches.includes(undefined)) return mismatches[0];
      onTrusted();
      return undefined;
    },
  };
  return options as TlsOptions;
}

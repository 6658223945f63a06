// Certificates and keys, read and checked. No message shows any part of a key.
import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { messageOf, ReachError } from "../errors.ts";

/** A file's path, or the PEM itself. */
export type Pem = string | Uint8Array;

export interface PemSource {
  /** Such as `REACH_TLS_CERT`. */
  setting: string;
  given: Pem;
}

export interface KeyPairSource {
  cert: PemSource;
  key: PemSource;
}

const certificateStart = "-----BEGIN CERTIFICATE-----";
const encodingsByMark: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };

function isPath(given: Pem): given is string {
  return typeof given === "string" && !given.includes("-----BEGIN");
}

/** What is long enough to be a key in base64, given by mistake, is not shown. */
function nameOf({ setting, given }: PemSource): string {
  return isPath(given) && !/[A-Za-z0-9+]{48}|^.{200}/s.test(given) ? `${setting} (${JSON.stringify(given)})` : setting;
}

function invalid(source: PemSource, fault: string): ReachError {
  return new ReachError("INVALID_ARGUMENT", `${nameOf(source)} ${fault}`);
}

export function textOf(source: PemSource): string {
  const { given } = source;
  let bytes: Buffer;
  try {
    bytes = isPath(given) ? readFileSync(given) : Buffer.from(given);
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    const causes: Record<string, string> = {
      ENOENT: "there is no such file",
      EACCES: "this user may not read it",
      EISDIR: "it is a folder",
    };
    throw invalid(source, `cannot be read: ${causes[code] ?? code}; give the path of a PEM file`);
  }
  // Windows PowerShell saves text as UTF-16, and a variable often has "\n" for its line breaks.
  const text = new TextDecoder(encodingsByMark[bytes.toString("hex", 0, 2)] ?? "utf-8").decode(bytes);
  // Files that were joined each bring their own byte-order mark.
  return text.replaceAll("\\n", "\n").replace(/^[ \t\uFEFF]+/gm, "");
}

/** OpenSSL passes over whatever is no whole block, and Node takes an empty list of authorities to mean its own. */
function checkWhole(source: PemSource, text: string): void {
  if (text.trim() === "") throw invalid(source, "is empty; copy it again");
  if (text.match(/-----BEGIN/g)?.length !== text.match(/-----END [^-]*-----/g)?.length) {
    throw invalid(source, "is cut short; copy it again");
  }
}

export function certificatesIn(source: PemSource, text: string): [X509Certificate, ...X509Certificate[]] {
  checkWhole(source, text);
  if (!text.includes(certificateStart)) {
    const advice = text.includes("PRIVATE KEY")
      ? "it holds a private key, so the two may be swapped"
      : 'if it is DER, convert it with "openssl x509 -inform der"';
    throw invalid(source, `holds no certificate in PEM; ${advice}`);
  }
  try {
    const blocks = text.split(certificateStart).slice(1);
    return blocks.map((block) => new X509Certificate(certificateStart + block)) as [X509Certificate];
  } catch (error) {
    throw invalid(source, `holds a damaged certificate (${messageOf(error)}); copy it again`);
  }
}

function keyIn(source: PemSource, text: string): KeyObject {
  checkWhole(source, text);
  if (!text.includes("PRIVATE KEY")) {
    const advice = text.includes(certificateStart)
      ? "it holds a certificate, so the two may be swapped"
      : 'if it is DER, convert it with "openssl pkey -inform der"';
    throw invalid(source, `holds no private key in PEM; ${advice}`);
  }
  if (/^(-----BEGIN |Proc-Type: 4,)ENCRYPTED/m.test(text)) {
    throw invalid(source, 'is locked with a passphrase; remove that with "openssl pkey"');
  }
  try {
    return createPrivateKey(text);
  } catch {
    throw invalid(source, "holds a damaged private key; copy it again");
  }
}

/** As Node's TLS takes them. `leaf` is the first certificate, which any others vouch for. */
export interface KeyPair {
  cert: string;
  key: string;
  leaf: X509Certificate;
}

export function keyPairOf(source: KeyPairSource, read: (source: PemSource) => string): KeyPair {
  const chain = certificatesIn(source.cert, read(source.cert));
  const key = keyIn(source.key, read(source.key));
  const [leaf] = chain;
  if (!leaf.checkPrivateKey(key)) {
    const advice = chain.some((other) => other.checkPrivateKey(key))
      ? "put the key's own certificate first, and its issuers after it"
      : "give the two that were made together";
    throw invalid(source.key, `is not the key of ${nameOf(source.cert)}; ${advice}`);
  }
  if (Date.parse(leaf.validTo) < Date.now()) throw invalid(source.cert, `expired on ${leaf.validTo}; renew it`);
  return { cert: chain.join(""), key: key.export({ type: "pkcs8", format: "pem" }) as string, leaf };
}

export interface ClientSources {
  ca?: PemSource | undefined;
  pair?: KeyPairSource | undefined;
}

/** What a client trusts and what it shows, as Node's TLS takes them. */
export function clientPemOf(
  { ca, pair }: ClientSources,
  read: (source: PemSource) => string = textOf,
): Record<"ca" | "cert" | "key", string | undefined> {
  const { cert, key } = pair ? keyPairOf(pair, read) : {};
  return { ca: ca && certificatesIn(ca, read(ca)).join(""), cert, key };
}

/** Either both are given, or neither. */
export function keyPairSource(
  cert: [string, Pem | undefined],
  key: [string, Pem | undefined],
): KeyPairSource | undefined {
  if (cert[1] === undefined && key[1] === undefined) return undefined;
  if (cert[1] === undefined || key[1] === undefined) {
    const [given, missing] = cert[1] === undefined ? [key[0], cert[0]] : [cert[0], key[0]];
    throw new ReachError("INVALID_ARGUMENT", `${given} is set, and ${missing} is not; a certificate needs its key`);
  }
  return { cert: { setting: cert[0], given: cert[1] }, key: { setting: key[0], given: key[1] } };
}

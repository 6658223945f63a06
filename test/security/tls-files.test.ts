// Every setting that names a certificate, a key or an authority, given files as they are spoilt in practice.

import { createPrivateKey, X509Certificate } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { SecureContext } from "node:tls";
import { clientTlsOf, readTlsSettings } from "@agent-reach/protocol";
import { createLog } from "@agent-reach/service-kit";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { readServerTls } from "../../packages/mesh/src/server-tls.ts";
import { readTls } from "../../packages/mesh/src/tls.ts";
import { readPostgresUrl } from "../../packages/sql/src/postgres-url.ts";
import { readTelemetry } from "../../services/router/src/telemetry/settings.ts";
import { makeCertificate } from "../support/certificates.ts";
import { isEmbedded } from "./scene.ts";

const parts = ["ca", "cert", "key"] as const;
type Part = (typeof parts)[number];
type Files = Record<Part, string>;

interface Reader {
  /** In the order of `parts`. */
  settings: string[];
  /** Gives the PEM that goes on to TLS or, for a client of the mesh, the context that has loaded it. */
  read(bySetting: Record<string, string>, files: Files): Record<Part, unknown> | SecureContext;
}

const serverReader = (prefix: Parameters<typeof readServerTls>[1]): Reader => ({
  settings: ["CA", "CERT", "KEY"].map((part) => `${prefix}_TLS_${part}`),
  read: (env) => readServerTls(env, prefix),
});

const readers: Record<string, Reader> = {
  "a port": {
    settings: ["REACH_TLS_CLIENT_CA", "REACH_TLS_CERT", "REACH_TLS_KEY"],
    read: (env) => readTls(env, createLog("silent")).server.material,
  },
  "a client's variables": {
    settings: ["REACH_TLS_CA", "REACH_TLS_CLIENT_CERT", "REACH_TLS_CLIENT_KEY"],
    read: (env) => readTlsSettings(env).client().edition,
  },
  "a client's options": { settings: ["tls.ca", "tls.cert", "tls.key"], read: (_, files) => clientTlsOf(files).edition },
  Redis: serverReader("REACH_REDIS"),
  NATS: serverReader("REACH_NATS"),
  Postgres: serverReader("REACH_POSTGRES"),
  "Postgres's URL": {
    settings: ["sslrootcert", "sslcert", "sslkey"],
    read(parameters) {
      const url = `postgres://db/reach?${new URLSearchParams({ sslmode: "require", ...parameters })}`;
      return readPostgresUrl(url, undefined).hosts[0].ways[0]().ssl;
    },
  },
  "the span exporter": {
    settings: ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"].map((name) => `OTEL_EXPORTER_OTLP_${name}`),
    read: (env) => readTelemetry({ OTEL_TRACES_EXPORTER: "otlp", ...env }).collector.tls,
  },
};

let folder: string;
let clean: Files;
const pemOf = (part: Part) => readFileSync(clean[part], "utf8");

beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), "reach-tls-"));
  const ca = await makeCertificate(folder, "ca");
  clean = { ca: ca.cert, ...(await makeCertificate(folder, "own", ca, "IP:127.0.0.1")) };
});
afterAll(() => rmSync(folder, { recursive: true }));

type Spoil = (pem: string, part: Part) => string | Buffer;

const harmless: Record<string, Spoil> = {
  CRLF: (pem) => pem.replaceAll("\n", "\r\n"),
  "no last line end": (pem) => pem.trimEnd(),
  "a BOM": (pem) => `\uFEFF${pem}`,
  "a BOM after a joined file": (pem) => `\uFEFF# for the mesh\n\uFEFF${pem}`,
  "UTF-16": (pem) => Buffer.from(`\uFEFF${pem}`, "utf16le"),
  "big-endian UTF-16": (pem) => Buffer.from(`\uFEFF${pem}`, "utf16le").swap16(),
};

const harmful: Record<string, [Spoil, cause: RegExp]> = {
  nothing: [() => "", /is empty/],
  "only a BOM and a line end": [() => "\uFEFF\r\n", /is empty/],
  "its first half": [(pem) => pem.slice(0, pem.length / 2), /is cut short/],
  "its second half": [(pem) => pem.slice(pem.length / 2), /is cut short/],
  "all but the last dash": [(pem) => pem.slice(0, -2), /is cut short/],
  "a second block that is cut in its first line": [(pem) => pem + pem.slice(0, 15), /is cut short/],
  "a line missing": [(pem) => pem.split("\n").toSpliced(2, 1).join("\n"), /holds a damaged/],
  "the other of the pair": [(_, part) => pemOf(part === "key" ? "cert" : "key"), /may be swapped/],
  DER: [
    (pem, part) =>
      part === "key" ? createPrivateKey(pem).export({ type: "pkcs8", format: "der" }) : new X509Certificate(pem).raw,
    /if it is DER, convert it/,
  ],
};

describe.runIf(isEmbedded).each(Object.entries(readers))("%s", (_name, { settings, read }) => {
  function readWith(part: Part, spoil: Spoil) {
    const files = { ...clean, [part]: join(folder, "spoilt") };
    writeFileSync(files[part], spoil(pemOf(part), part));
    return read(Object.fromEntries(parts.map((each, at) => [settings[at], files[each]])), files);
  }

  test.for(Object.entries(harmless))("takes a file with %s as it does a clean one", ([, spoil]) => {
    for (const part of parts) {
      const material = readWith(part, spoil);
      if ("context" in material)
        expect(material.context.getCertificate()).toEqual(new X509Certificate(pemOf("cert")).raw);
      else expect(String(material[part])).toBe(pemOf(part));
    }
  });

  test.for(Object.entries(harmful))("names the setting and the cause for a file with %s", ([, [spoil, cause]]) => {
    for (const [at, part] of parts.entries()) {
      const reading = () => readWith(part, spoil);
      expect(reading).toThrow(expect.objectContaining({ reason: "INVALID_ARGUMENT" }));
      expect(reading).toThrow(new RegExp(`\\b${settings[at]} \\(".*spoilt"\\) .*${cause.source}`));
      expect(reading).not.toThrow(pemOf("key").split("\n")[1]);
    }
  });
});

import {
  certificatesIn,
  type KeyPair,
  keyPairOf,
  ReachError,
  Renewable,
  renewalLookMs,
  type TlsSettings,
} from "@agent-reach/protocol";
import { ServerCredentials } from "@grpc/grpc-js";
import type { Log } from "./log.ts";

/** As Node's servers take it, both at the start and in `setSecureContext`. */
type Material = KeyPair & { ca: string[] | undefined };

/** What the ports of one process show, and ask of their clients. */
export class ServerTls {
  readonly mutual: boolean;
  readonly #material: Renewable<Material>;
  readonly #log: Log;
  #reported: Material | string;

  /** Undefined if they have no TLS. It fails if the files will not do. */
  static of({ served, clientCa }: TlsSettings, log: Log): ServerTls | undefined {
    if (!served && !clientCa) return undefined;
    if (!served) {
      const message =
        "REACH_TLS_CLIENT_CA is set, and this service has no certificate; set REACH_TLS_CERT and REACH_TLS_KEY";
      throw new ReachError("INVALID_ARGUMENT", message);
    }
    const material = new Renewable((read) => ({
      ...keyPairOf(served, read),
      ca: clientCa && certificatesIn(clientCa, read(clientCa)).map(String),
    }));
    return new ServerTls(material, log);
  }

  private constructor(material: Renewable<Material>, log: Log) {
    this.#material = material;
    this.#log = log;
    this.#reported = material.current();
    this.mutual = this.#reported.ca !== undefined;
  }

  get material(): Material {
    return this.#material.current();
  }

  get fault(): string | undefined {
    return this.#material.fault?.message;
  }

  get demands(): { requestCert: boolean; rejectUnauthorized: true } {
    return { requestCert: this.mutual, rejectUnauthorized: true };
  }

  /** Calls `renew` after each good change of the files, until the function that it gives is called. */
  watch(renew: (material: Material) => void): () => void {
    let inUse: Material | undefined;
    const timer = setInterval(() => {
      const { material } = this;
      this.#report(material);
      try {
        if (material !== inUse) renew(material);
      } catch (error) {
        this.#log.warn({ err: error }, "the renewed certificate was not taken up");
      }
      inUse = material;
    }, renewalLookMs).unref();
    return () => clearInterval(timer);
  }

  #report(material: Material): void {
    const { fault } = this;
    if ((fault ?? material) === this.#reported) return;
    this.#reported = fault ?? material;
    if (fault) this.#log.warn(`the last good certificate stays in use, since ${fault}`);
    else this.#log.info(`the certificate in use is now the one that expires on ${material.leaf.validTo}`);
  }
}

/** `createSsl` gives credentials that never change. */
export class RenewableCredentials extends ServerCredentials {
  constructor(tls: ServerTls) {
    super(tls.demands, tls.material);
  }

  renew(material: Material): void {
    this.updateSecureContextOptions(material);
  }

  _equals(other: ServerCredentials): boolean {
    return this === other;
  }
}

import { isIP } from "node:net";
import { checkServerIdentity, createSecureContext } from "node:tls";
import { type ChannelCredentials, type ChannelOptions, credentials } from "@grpc/grpc-js";
import { ReachError } from "../errors.ts";
import { quote } from "../names.ts";
import { type ClientSources, clientPemOf, keyPairSource, type Pem } from "./pem.ts";
import { Renewable } from "./renewable.ts";

/** Each certificate or key is the path of a PEM file, which is read again when it changes, or the PEM itself. */
export interface TlsOptions {
  /** The authorities to trust, in place of those that Node trusts. */
  ca?: Pem | undefined;
  /** This client's certificate, for a mesh that asks for one. */
  cert?: Pem | undefined;
  key?: Pem | undefined;
  /** The name that the server's certificate must have. By default the host of its address. */
  serverName?: string | undefined;
}

interface Sources extends ClientSources {
  serverName?: string | undefined;
}

/** How a client checks servers, and what it shows them. It is refused as it is made if its files will not do. */
export class ClientTls {
  /** Makes another like it. */
  readonly options: TlsOptions;
  readonly #context: Renewable<ReturnType<typeof createSecureContext>>;

  constructor({ ca, pair, serverName }: Sources) {
    if (serverName !== undefined && !isIP(serverName) && !/^[\w.-]+$/.test(serverName)) {
      throw new ReachError(
        "INVALID_ARGUMENT",
        `the TLS server name ${quote(serverName)} is not a host; give no scheme or port`,
      );
    }
    this.options = { ca: ca?.given, cert: pair?.cert.given, key: pair?.key.given, serverName };
    this.#context = new Renewable((read) => {
      // Whatever is given is trusted, be it a root, an intermediate or the server's own certificate.
      return createSecureContext({ ...clientPemOf({ ca, pair }, read), allowPartialTrustChain: ca !== undefined });
    });
  }

  /** Changes when the files do. */
  get edition(): object {
    return this.#context.current();
  }

  forAddress(address: string): { credentials: ChannelCredentials; options: ChannelOptions } {
    const name = this.options.serverName ?? address.replace(/^\[|\]?:\d+$/g, "");
    return {
      credentials: credentials.createFromSecureContext(this.#context.current(), {
        checkServerIdentity: (_, certificate) => checkServerIdentity(name, certificate),
      }),
      // grpc-js would announce even an IP address as the server's name, which TLS forbids and Node warns of.
      options: { "grpc.ssl_target_name_override": isIP(name) ? "agent-reach.invalid" : name },
    };
  }
}

export function clientTlsOf(given: boolean | TlsOptions): ClientTls | undefined {
  if (given === false) return undefined;
  const { ca, cert, key, serverName }: TlsOptions = given === true ? {} : given;
  const pair = keyPairSource(["tls.cert", cert], ["tls.key", key]);
  return new ClientTls({ ca: ca === undefined ? ca : { setting: "tls.ca", given: ca }, pair, serverName });
}

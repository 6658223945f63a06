import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";

export const openssl = (...args: string[]) => promisify(execFile)("openssl", args);

interface Pair {
  cert: string;
  key: string;
}

/** Writes NAME.crt and NAME.key, good for a day. With no `issuer` it is an authority. */
export async function makeCertificate(folder: string, name: string, issuer?: Pair, altNames?: string): Promise<Pair> {
  const pair = { cert: join(folder, `${name}.crt`), key: join(folder, `${name}.key`) };
  await openssl(
    ...["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1"],
    ...["-subj", `/CN=${name}`, "-out", pair.cert, "-keyout", pair.key],
    ...(issuer ? ["-CA", issuer.cert, "-CAkey", issuer.key, "-addext", "basicConstraints=CA:FALSE"] : []),
    ...(altNames ? ["-addext", `subjectAltName=${altNames}`] : []),
  );
  return pair;
}

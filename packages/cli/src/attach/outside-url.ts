// An outside server's URL and credentials. Secrets come from variables, since anybody on the machine can read arguments.
import { quote, ReachError } from "@agent-reach/protocol";
import type { Command } from "commander";
import { collect } from "../input/flag-values.ts";

export interface CredentialFlags {
  bearerEnv?: string;
  headerEnv?: string[];
}

export function withCredentialFlags(command: Command): Command {
  return command
    .option("--bearer-env <variable>", "the variable that holds a bearer token for the server")
    .option("--header-env <header=variable>", "a header, and the variable that holds its value (repeatable)", collect);
}

/** No message repeats the text, which may hold a password. */
export function outsideUrl(what: string, text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new ReachError("INVALID_ARGUMENT", `${what} is not an http:// or https:// URL`);
  }
  if (!url.username && !url.password) return url;
  throw new ReachError("INVALID_ARGUMENT", `${what} holds credentials; give them with --header-env or --bearer-env`);
}

export function headersOf({ bearerEnv, headerEnv = [] }: CredentialFlags): Record<string, string> {
  const headers = headerEnv.map((pair): [string, string] => {
    const [, name, variable] = /^([\w!#$%&'*+.^`|~-]+)=(.*)$/s.exec(pair) ?? [];
    if (name && variable) return [name.toLowerCase(), secretIn("--header-env", variable)];
    throw new ReachError("INVALID_ARGUMENT", "--header-env takes a header and a variable, as in X-API-Key=PARTNER_KEY");
  });
  if (bearerEnv !== undefined) headers.push(["authorization", `Bearer ${secretIn("--bearer-env", bearerEnv)}`]);
  const byName = Object.fromEntries(headers);
  if (Object.keys(byName).length === headers.length) return byName;
  throw new ReachError("INVALID_ARGUMENT", "--header-env and --bearer-env name a header twice; give each once");
}

function secretIn(flag: string, variable: string): string {
  const value = process.env[variable]?.trim();
  if (value && /^[ -~]+$/.test(value)) return value;
  // What does not look like a name is probably the secret itself.
  const named = /^[A-Z][A-Z_]*\d?$/.test(variable) ? `the variable ${quote(variable)}` : "its variable";
  const problem = value
    ? "holds a line break or other text that no header can"
    : "is not set; give its name, without $";
  throw new ReachError("INVALID_ARGUMENT", `${flag}: ${named} ${problem}`);
}

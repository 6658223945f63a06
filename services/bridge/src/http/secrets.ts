import { defaultNamespace } from "@agent-reach/protocol";
import type { HttpSettings } from "./contract.ts";
import { misconfigured } from "./failure.ts";

/**
 * No two pairs give one variable: a secret's name has no `__` and no `_` at either end, and nor has a plain namespace.
 * Any other namespace is in hexadecimal, after a `_` that sets it apart from the plain ones.
 */
export function namespaceInVariables(namespace: string): string {
  const part = /^[a-z0-9]+(-[a-z0-9]+)*$/.test(namespace)
    ? namespace.replaceAll("-", "_")
    : `_${Buffer.from(namespace).toString("hex")}`;
  return part.toUpperCase();
}

function variableIn(namespace: string, name: string): string {
  return `REACH_SECRET_${namespaceInVariables(namespace)}__${name}`;
}

export function readSecret(name: string, namespace: string, { env, authenticated }: HttpSettings): string {
  const mayReadPlain = namespace === defaultNamespace || !authenticated;
  const variables = [variableIn(namespace, name), ...(mayReadPlain ? [`REACH_SECRET_${name}`] : [])];
  // A value that was read from a file often ends in that file's line end.
  const value = variables.map((variable) => env[variable]?.replace(/[\r\n]+$/, "")).find((given) => given?.trim());
  if (value) return value;
  throw misconfigured(`the secret ${name} is not set; set ${variables.at(-1)} where the bridge runs`);
}

/** The flags of `reach import openapi`, whose names the messages use. */
export interface ImportOptions {
  /** By default from the document's title. */
  prefix?: string;
  /** Each is `URL` or `ENVIRONMENT=URL`. They replace every server that the document names. */
  servers?: readonly string[];
  serverVariables?: Readonly<Record<string, string>>;
  /** A security scheme of the document, or a credential that it does not declare. */
  auth?: string;
  /** Each is `NAME` or `SCHEME=NAME`. */
  secrets?: readonly string[];
  tokenUrl?: string;
  tags?: readonly string[];
  /** Patterns for operationIds and names. */
  operations?: readonly string[];
  except?: readonly string[];
  outputSchemas?: boolean;
}

/** `KEY=VALUE` or `VALUE`. */
export function keyed(text: string): { key: string | undefined; value: string } {
  const [, key, value = ""] = /^(?:([^=:/]+)=)?(.*)$/s.exec(text.trim()) ?? [];
  return { key, value };
}

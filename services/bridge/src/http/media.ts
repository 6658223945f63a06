import { TextDecoder } from "node:util";
import { checkJson } from "@agent-reach/protocol";
import type { Answer } from "./exchange.ts";

/** In lower case, without its parameters. Empty if the reply names none. */
export const mediaTypeOf = ({ headers }: Answer): string =>
  (headers["content-type"] ?? "")
    .replace(/[;,].*/s, "")
    .trim()
    .toLowerCase();

/** Undefined if the bytes are not text in the reply's charset. */
export function decoded(bytes: Buffer, { headers }: Answer): string | undefined {
  const [, charset = "utf-8"] = /charset="?([\w-]+)/i.exec(headers["content-type"] ?? "") ?? [];
  try {
    return new TextDecoder(charset, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** Whether it is JSON that the mesh can carry. The parser's own message would quote the text, secrets and all. */
export function isJson(text: string): boolean {
  try {
    checkJson("the reply", text, Number.POSITIVE_INFINITY, "INVALID_OUTPUT");
    return true;
  } catch {
    return false;
  }
}

// The part of a reply's body that an error carries.
import { fromJson, toJson } from "@agent-reach/config/expressions";
import { isMap, kindOf } from "@agent-reach/config/http";
import { isJson } from "./media.ts";
import type { Scrubber } from "./scrubber.ts";

/** A character takes up to six bytes as JSON, and an error's details have 8 KiB. */
const maxLength = 1200;
const maxParsedLength = 64 * 1024;
const maxQuotedLength = 200;

/** JSON keeps its shape however much of it is left out, so that an action's `redact` still finds its fields. */
export function excerptOf(text: string, scrubber: Scrubber): unknown {
  if (text.length > maxParsedLength || !isJson(text)) return cut(scrubber.text(text, maxLength + 1), maxLength);
  let left = maxLength;
  function abridged(value: unknown): unknown {
    left -= 2;
    if (Array.isArray(value)) return value.flatMap((item) => (left > 0 ? [abridged(item)] : []));
    if (isMap(value)) {
      const members = Object.entries(value).flatMap(([key, each]) => {
        if (key.length >= left) return [];
        left -= key.length;
        return [[key, abridged(each)]];
      });
      return Object.fromEntries(members);
    }
    const written = typeof value === "string" ? value : toJson(value).text;
    const kept = cut(written, Math.max(left, 24));
    left -= kept.length;
    // Details are parsed as they are read, so a long number keeps its digits as text.
    return typeof value === "string" || (kindOf(value) === "number" && /\d{16}|e/i.test(written))
      ? kept
      : JSON.parse(written);
  }
  return abridged(fromJson(scrubber.json(text)));
}

/** Between words, where there are any: half of an address would pass a `redact` unseen. */
function cut(text: string, length: number): string {
  if (text.length <= length) return text;
  const start = text.slice(0, length - 3);
  return `${start.slice(0, start.lastIndexOf(" ") + 1 || undefined).replace(/[\ud800-\udbff]$/, "")}...`;
}

/** One line of an excerpt, for a message. It may be empty. */
export function gistOf(excerpt: unknown): string {
  if (typeof excerpt === "string") return cut(excerpt.replace(/[\s\p{Cc}]+/gu, " ").trim(), maxQuotedLength);
  const { message, error, detail, title } = isMap(excerpt) ? excerpt : ({} as Record<string, unknown>);
  const parts = [excerpt, message, isMap(error) ? error.message : error, detail, title].filter(Boolean);
  return parts.map((part) => JSON.stringify(part)).find(({ length }) => length <= maxQuotedLength) ?? "";
}

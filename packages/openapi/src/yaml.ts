// Writes data as YAML that `reach apply` reads back as the same data. A general writer leaves bare some text that it
// takes for something else, such as NaN or "a // b" in brackets, and passes on characters that act on a terminal.
import { Digits, isMap } from "@agent-reach/config";

const lineWidth = 110;
const word = /^[\p{L}$][\p{L}\p{N}_./-]*$/u;
/** Safe outside brackets: with no ": " or " #", and no space or colon at its end. */
const phrase = /^(?!.*(: | #|[ :]$))[\p{L}$/][\p{L}\p{N}\p{P}\p{S} ]*$/u;
const keyword = /^(true|false|null|yes|no|on|off|y|n|nan|infinity)$/i;
const invisible = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

export function yamlOf(members: Record<string, unknown>): string {
  return `${blockOf(members, "").join("\n")}\n`;
}

/** Text that stays within one comment's line. */
export const commentOf = (text: string): string => `# ${text.replace(invisible, " ")}\n`;

function blockOf(value: unknown, indent: string): string[] {
  const deeper = `${indent}  `;
  if (Array.isArray(value)) {
    return value.flatMap((item) => {
      const line = lineOf(item, lineWidth - deeper.length);
      const [first, ...rest] = line === undefined ? blockOf(item, deeper) : [deeper + line];
      return [`${indent}- ${first?.slice(deeper.length)}`, ...rest];
    });
  }
  return Object.entries(value as object).flatMap(([key, member]) => {
    const start = `${indent}${scalarOf(key, word)}:`;
    if (isParagraphs(member)) return [`${start} |-`, ...member.split("\n").map((line) => line && deeper + line)];
    const line = lineOf(member, indent === "" ? 0 : lineWidth - start.length);
    return line === undefined ? [start, ...blockOf(member, deeper)] : [`${start} ${line}`];
  });
}

function isParagraphs(value: unknown): value is string {
  if (typeof value !== "string" || !value.includes("\n")) return false;
  return !/^\s|\s$|\n +\n/.test(value) && value.replaceAll("\n", "").search(invisible) < 0;
}

/** Undefined for a list or a mapping that needs more than `room`. */
function lineOf(value: unknown, room: number): string | undefined {
  if (!Array.isArray(value) && !isMap(value)) return scalarOf(value, phrase);
  return inBrackets(value, Math.max(room, "{}".length));
}

function inBrackets(value: unknown, room: number): string | undefined {
  if (!Array.isArray(value) && !isMap(value)) return scalarOf(value, word);
  const isList = Array.isArray(value);
  let text = "";
  for (const [key, member] of Object.entries(value)) {
    text += `${text && ", "}${isList ? "" : `${scalarOf(key, word)}: `}`;
    const written = text.length + 4 < room ? inBrackets(member, room - text.length - 4) : undefined;
    if (written === undefined || text.length + written.length + 4 > room) return undefined;
    text += written;
  }
  if (isList) return `[${text}]`;
  return text ? `{ ${text} }` : "{}";
}

function scalarOf(value: unknown, bare: RegExp): string {
  if (value instanceof Digits) return value.text;
  if (typeof value === "string" && bare.test(value) && !keyword.test(value)) return value;
  return JSON.stringify(value).replace(invisible, (found) =>
    found.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
}

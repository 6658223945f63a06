// What is left of an input once case, spacing, key order and timestamps are set aside. Where a value could be either
// a timestamp or a place in the work, it is kept: the hop limit stops a loop that is missed, and nothing saves honest
// work that is taken for one.
import { inlineJsonOf, isPacked, referenceOf, unpackPayload } from "@agent-reach/protocol";
import type { TaskRecord } from "../../task/record.ts";

export interface Gist {
  whole: string;
  /** What says which work is meant: blobs, cursors, bounds and ids. Inputs that differ here are never alike. */
  places: string;
  /** Every other value, without the keys, which all inputs of a capability share. */
  wording: string;
}

type Role = "place" | "time" | "other";

const placeWords = new Set(
  `from to since until till after before start begin end min max gt gte lt lte between range window period interval
  first last next oldest latest cursor page offset index depth level token checkpoint watermark id ids`.split(/\s+/),
);
const timeWords = new Set("at t ts time stamp timestamp date datetime epoch now when created updated sent".split(" "));

const date = String.raw`(?:\d{4}-\d\d-\d\d|\d{4}年\d\d?月\d\d?日)`;
const clock = String.raw`\d\d?:[0-5]\d(?::[0-5]\d(?:[.,]\d{1,9})?)?(?: ?[ap]m)?(?:z|[+-]\d\d:?\d\d)?`;
/** Standing by itself, and not as a part of a path, a file's name or an address. */
const moments = new RegExp(
  String.raw`(?<![\w/.-]|[\d:]:)(?:${date}(?:[t ]?${clock})?|${clock}|(\d{10}|\d{13}))(?![\w/]|[.:]\w)`,
  "g",
);
const dateAlone = new RegExp(`^${date}$`);
const epochAlone = /^\d{10}(?:\d{3}){0,3}(?:\.\d+)?$/;
const boundBefore = /(?:\b(?:from|to|since|until|till|after|before|between|through|start|end)|[从自到至<>~])[ :="']*$/;
const boundLength = 16;
/** Unless its key says so, a number is a timestamp only if it tells about the time at which its task was made. */
const recentMs = 10 * 60_000;
const timestamp = "\u{1F552}";
/** Normalising sorts each run of combining marks in quadratic time, so long runs are broken with a grapheme joiner. */
const manyMarks = /[\p{M}\p{Grapheme_Extend}]{32}/gu;
/** Most values of a large input are such, and have nothing to set aside. */
const alreadyPlain = /^[a-z\d.-]{0,9}$/;
const blank = /^\s*(?:null|""|\{\s*\}|\[\s*\])\s*$/;
const stringsAndNumbers = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** `input` is as the store keeps it. Blobs are never opened: their ids are digests of their bytes. */
export function gistOf(input: string, task: Pick<TaskRecord, "createdAt" | "contextId">): Gist {
  const payload = unpackPayload(input);
  // A task with no input of its own is told what to do by its context entry.
  const elsewhere = isPacked(input) ? referenceOf(payload) : blank.test(input) ? (task.contextId ?? "") : "";
  const whole = [elsewhere];
  const places = [elsewhere];
  const wording: string[] = [];
  const roles = new Map<string, Role>();

  function walk(value: unknown, role: Role): void {
    if (typeof value !== "object" || value === null) {
      const text = plain(String(value), role, task.createdAt);
      whole.push(JSON.stringify(text));
      (role === "place" ? places : wording).push(text);
      return;
    }
    whole.push(Array.isArray(value) ? "[" : "{");
    if (Array.isArray(value)) for (const item of value) walk(item, role);
    else {
      const fields = Object.entries(value).map(([key, member]) => ({ key, name: key.toLowerCase(), member }));
      for (const { key, name, member } of fields.sort((a, b) => order(a.name, b.name) || order(a.key, b.key))) {
        if (!roles.has(key)) roles.set(key, roleOf(key));
        whole.push(JSON.stringify(name));
        walk(member, role === "place" ? role : (roles.get(key) as Role));
      }
    }
    whole.push("]");
  }

  walk(parseExactly(inlineJsonOf(payload)), "other");
  return { whole: whole.join(""), places: JSON.stringify(places), wording: wording.join("") };
}

/** Long numbers become text, since ids that differ past 2^53 would otherwise be equal. */
function parseExactly(json: string): unknown {
  return JSON.parse(
    json.replace(stringsAndNumbers, (token) => (token[0] === '"' || token.length < 16 ? token : `"${token}"`)),
  );
}

function order(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

function roleOf(key: string): Role {
  const words = key
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[^a-z]+/);
  if (words.some((word) => placeWords.has(word)) || /开始|起始|结束|截止|游标|页/.test(key)) return "place";
  return words.some((word) => timeWords.has(word)) || /时间|日期/.test(key) ? "time" : "other";
}

function plain(value: string, role: Role, at: number): string {
  if (alreadyPlain.test(value)) return value;
  const text = value.replace(manyMarks, "$&\u034f").normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
  // The space in "1 23" is all that tells it from "12 3".
  return (role === "place" ? text : withoutTimestamps(text, role, at)).replace(/(?<!\d) | (?!\d)/g, "");
}

function withoutTimestamps(text: string, role: Role, at: number): string {
  // A date alone that changes within one chain is the day to work on.
  if (dateAlone.test(text)) return text;
  if (epochAlone.test(text)) return role === "time" || isRecent(text, at) ? timestamp : text;
  return text.replace(moments, (moment: string, epoch: string | undefined, offset: number) => {
    if (epoch && !isRecent(epoch, at)) return moment;
    return boundBefore.test(text.slice(Math.max(0, offset - boundLength), offset)) ? moment : timestamp;
  });
}

/** In whatever unit it is, an epoch's first ten digits are its seconds. */
function isRecent(epoch: string, at: number): boolean {
  return Math.abs(Number(epoch.slice(0, 10)) * 1000 - at) <= recentMs;
}

// Undoes one layer of URL, JSON and HTML escapes. A reply may hold millions and nothing else runs meanwhile, so it is a scan:
// `replace` would make a match and several strings for each.

const escaped =
  /%[0-7][\da-f]|%[cd][\da-f]%[89ab][\da-f]|%e[\da-f](?:%[89ab][\da-f]){2}|%f[0-4](?:%[89ab][\da-f]){3}|\\u[\da-f]{4}|\\["'\\/bfnrt]|&#x[\da-f]{1,4};|&#\d{1,4};|&(?:amp|lt|gt|quot|apos);/iy;

const [percent, ampersand, backslash] = [0x25, 0x26, 0x5c];
const controls: Record<string, string | undefined> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };
/** By their first two letters. */
const entities: Record<string, string | undefined> = { am: "&", lt: "<", gt: ">", qu: '"', ap: "'" };

function numberIn(text: string, start: number, end: number, base: number): number {
  let number = 0;
  for (let at = start; at < end; at++) {
    const code = text.charCodeAt(at);
    number = number * base + (code & 0xf) + (code > 0x39 ? 9 : 0);
  }
  return number;
}

function utf8In(text: string, start: number, end: number): number {
  const bytes = (end - start) / 3;
  let point = numberIn(text, start + 1, start + 3, 16) & (0xff >> bytes);
  for (let at = start + 4; at < end; at += 3) point = (point << 6) | (numberIn(text, at, at + 2, 16) & 0x3f);
  return point;
}

function pointOf(text: string, start: number, end: number): number {
  const second = text.charAt(start + 1);
  if (text[start] === "%") return utf8In(text, start, end);
  if (text[start] === "\\") {
    if (end - start > 2) return numberIn(text, start + 2, end, 16);
    return (second >= "a" ? (controls[second] as string) : second).charCodeAt(0);
  }
  if (second !== "#") return (entities[text.slice(start + 1, start + 3).toLowerCase()] as string).charCodeAt(0);
  return text.charAt(start + 2) > "9" ? numberIn(text, start + 3, end - 1, 16) : numberIn(text, start + 2, end - 1, 10);
}

/** In order, with the code point that each stands for. */
export function eachEscape(text: string, visit: (start: number, end: number, point: number) => void): void {
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code !== percent && code !== ampersand && code !== backslash) continue;
    escaped.lastIndex = at;
    if (!escaped.test(text)) continue;
    const end = escaped.lastIndex;
    visit(at, end, pointOf(text, at, end));
    at = end - 1;
  }
}

export function unescaped(text: string): string {
  if (!/[%&\\]/.test(text)) return text;
  const units = new Uint16Array(text.length);
  let [length, copied] = [0, 0];
  const copyUpTo = (end: number): void => {
    while (copied < end) units[length++] = text.charCodeAt(copied++);
  };
  eachEscape(text, (start, end, point) => {
    copyUpTo(start);
    copied = end;
    if (point > 0xffff) units[length++] = 0xd7c0 + (point >> 10);
    units[length++] = point > 0xffff ? 0xdc00 + (point & 0x3ff) : point;
  });
  if (length === 0) return text;
  copyUpTo(text.length);
  return Buffer.from(units.buffer, 0, 2 * length).toString("utf16le");
}

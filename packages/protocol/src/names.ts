import { stringify } from "uuid";
import { ReachError } from "./errors.ts";
import { maxNameBytes } from "./limits.ts";

/** A user's value as it stands in a message: quoted, escaped and short. */
export function quote(value: string): string {
  return JSON.stringify(value.length > 80 ? `${value.slice(0, 77)}...` : value);
}

const unprintable = /[\p{Cc}\p{Cs}]/u;

/** A name is 1 to 256 bytes of printable text in any script. `what` says which name it is, for the message. */
export function checkName(what: string, name: string): void {
  if (name === "") throw new ReachError("INVALID_ARGUMENT", `${what} is empty; give it a name`);
  const bytes = Buffer.byteLength(name);
  if (bytes > maxNameBytes) {
    throw new ReachError("TOO_LARGE", `${what} ${quote(name)} is ${bytes} bytes; shorten it to ${maxNameBytes}`);
  }
  if (unprintable.test(name)) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      `${what} ${quote(name)} holds a control character or half of a surrogate pair; use printable text`,
    );
  }
}

const idPattern = /^[A-Za-z0-9_-]{1,64}$/;

export function isId(id: string): boolean {
  return idPattern.test(id);
}

/** Ids of tasks, entries and instances are safe in any key or subject as they are. */
export function checkId(what: string, id: string): void {
  if (!isId(id)) {
    throw new ReachError("INVALID_ARGUMENT", `${what} ${quote(id)} is not an id: 1 to 64 letters, digits, "_" or "-"`);
  }
}

/** A version 8 UUID from the first bytes of a digest, which it changes. */
export function uuidOf(digest: Buffer): string {
  digest[6] = (digest.readUInt8(6) & 0x0f) | 0x80;
  digest[8] = (digest.readUInt8(8) & 0x3f) | 0x80;
  return stringify(digest);
}

/** A name as one token of a key or a subject: distinct names give distinct tokens, of `[A-Za-z0-9_%-]` alone. */
export function encodeName(name: string): string {
  return encodeURIComponent(name).replace(/[.!~*'()]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** One word of a POSIX shell's command line. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

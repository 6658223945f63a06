import { printable, printableLines } from "./printable.ts";

const maxUnreadBytes = 1024 * 1024;

function write(stream: NodeJS.WriteStream, text: string): Promise<void> {
  return new Promise((resolve) => stream.write(text, () => resolve()));
}

/** A result. It resolves once written, so that a slow reader slows the command and fills no buffer. */
export function print(text: string): Promise<void> {
  return write(process.stdout, `${text}\n`);
}

/** A result whose line goes on. */
export function printPart(text: string): Promise<void> {
  return write(process.stdout, text);
}

/** Anything that is not a result. */
export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** Passes on what a script wrote to its stderr. It is dropped while ours goes unread, so that no task waits on a log. */
export function relay(text: string): void {
  if (process.stderr.writableLength < maxUnreadBytes) process.stderr.write(printableLines(text, ""));
}

/** `process.exit` drops what a pipe has not yet taken. */
export async function flush(): Promise<void> {
  await Promise.all([write(process.stdout, ""), write(process.stderr, "")]);
}

export function warn(message: string): void {
  note(`reach: warning: ${printable(message)}`);
}

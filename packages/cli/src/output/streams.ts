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

/** `process.exit` drops what a pipe has not yet taken. */
export async function flush(): Promise<void> {
  await Promise.all([write(process.stdout, ""), write(process.stderr, "")]);
}

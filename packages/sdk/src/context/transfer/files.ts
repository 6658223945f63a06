import { randomUUID } from "node:crypto";
import { type FileHandle, open, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable, type Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { messageOf, ReachError } from "@agent-reach/protocol";

const readBytes = 256 * 1024;

function failing(action: string): (error: unknown) => never {
  return (error) => {
    if (error instanceof ReachError) throw error;
    throw new ReachError("INVALID_ARGUMENT", `cannot ${action} (${messageOf(error)})`, { cause: error });
  };
}

/** An export that fails leaves an earlier file of the same name as it was. */
export async function writeTo(destination: string | Writable, text: AsyncIterable<string>): Promise<void> {
  if (typeof destination !== "string") {
    const source = Readable.from(text, { objectMode: false });
    return pipeline(source, destination, { end: false }).catch(failing("write the export"));
  }
  const failed = failing(`write ${JSON.stringify(destination)}`);
  const earlier = await stat(destination).catch(() => undefined);
  // A pipe or a device must not be replaced, and nor must a link.
  if (earlier && !earlier.isFile()) return writeFile(destination, text).catch(failed);
  const path = earlier ? await realpath(destination) : destination;
  const partial = `${path}.${randomUUID().slice(0, 8)}.partial`;
  try {
    await writeFile(partial, text, { flag: "wx", flush: true, mode: earlier?.mode });
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => {});
    failed(error);
  }
}

/** The source as a file that can be read twice. A stream or a pipe is copied to one that has no name. */
export async function openSource(source: string | AsyncIterable<Uint8Array | string>): Promise<FileHandle> {
  if (typeof source === "string") {
    const file = await open(source).catch(failing(`read ${JSON.stringify(source)}`));
    const kind = await file.stat();
    if (kind.isFile()) return file;
    if (!kind.isDirectory()) return openSource(file.createReadStream());
    await file.close();
    throw new ReachError("INVALID_ARGUMENT", `${JSON.stringify(source)} is a folder; name a file`);
  }
  // An error that comes before the stream is read would end the process. Reading it reports that error anyway.
  if (source instanceof Readable) source.on("error", () => {});
  const path = join(tmpdir(), `reach-import-${randomUUID()}`);
  const failed = failing(`copy the input to a temporary file in ${tmpdir()}`);
  const copy = await open(path, "wx+", 0o600).catch(failed);
  try {
    await rm(path);
    await writeFile(copy, source);
    return copy;
  } catch (error) {
    await copy.close();
    return failed(error);
  }
}

/** Each line's bytes, without its line feed. One that passes `maxBytes` is given as soon as it does, and is the last. */
export async function* splitLines(file: FileHandle, maxBytes: number): AsyncGenerator<Buffer, void> {
  let rest: Buffer = Buffer.alloc(0);
  for (let position = 0; rest.length <= maxBytes; ) {
    const read = file.read(Buffer.allocUnsafe(readBytes), 0, readBytes, position);
    const { buffer, bytesRead } = await read.catch(failing("read the file"));
    if (bytesRead === 0) break;
    position += bytesRead;
    rest = Buffer.concat([rest, buffer.subarray(0, bytesRead)]);
    for (let end = rest.indexOf("\n"); end >= 0; end = rest.indexOf("\n")) {
      yield rest.subarray(0, end);
      rest = rest.subarray(end + 1);
    }
  }
  if (rest.length > 0) yield rest;
}

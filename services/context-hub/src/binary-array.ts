// Arrays in Postgres's binary form, which pg sends as it is. As text, every quote of every payload would be
// escaped here and unescaped there.

/** The types whose binary form is simply the bytes of the text, by their OIDs. */
const stringTypes = { text: 25, bytea: 17 };
const int8Type = 20;
const headerBytes = 20;

function allocate(elementType: number, count: number, bodyBytes: number): Buffer {
  const buffer = Buffer.allocUnsafe(headerBytes + 4 * count + bodyBytes);
  // The dimensions, whether there are nulls, the elements' type, their count, and the first index.
  for (const [at, value] of [1, 0, elementType, count, 1].entries()) buffer.writeInt32BE(value, 4 * at);
  return buffer;
}

export function stringArray(type: keyof typeof stringTypes, values: readonly string[]): Buffer {
  const bodyBytes = values.reduce((sum, value) => sum + Buffer.byteLength(value), 0);
  const buffer = allocate(stringTypes[type], values.length, bodyBytes);
  let at = headerBytes;
  for (const value of values) {
    const length = buffer.write(value, at + 4);
    at = buffer.writeInt32BE(length, at) + length;
  }
  return buffer;
}

export function int8Array(values: readonly bigint[]): Buffer {
  const buffer = allocate(int8Type, values.length, 8 * values.length);
  let at = headerBytes;
  for (const value of values) at = buffer.writeBigInt64BE(value, buffer.writeInt32BE(8, at));
  return buffer;
}

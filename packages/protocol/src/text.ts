/** As many whole characters as fit in `maxBytes` of UTF-8. */
export function cutText(text: string, maxBytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(maxBytes)).read);
}

/** The text if it fits, and otherwise its start and "...", within `maxBytes` together. */
export function shortened(text: string, maxBytes: number): string {
  return Buffer.byteLength(text) <= maxBytes ? text : `${cutText(text, maxBytes - "...".length)}...`;
}

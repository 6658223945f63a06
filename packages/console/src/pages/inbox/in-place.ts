import { type DOMAttributes, useState } from "react";

/**
 * The latest items and, for as long as the pointer is over their list, those that have left it, each in its place. An
 * answer cannot be taken back, so no button may move under a pointer that was aimed at another.
 */
export function useInPlace<Item>(
  latest: readonly Item[],
  keyOf: (item: Item) => string,
): [{ item: Item; gone: boolean }[], DOMAttributes<HTMLElement>] {
  const [held, setHeld] = useState<readonly Item[]>();
  const items = new Map([...(held ?? []), ...latest].map((item) => [keyOf(item), item]));
  const present = new Set(latest.map(keyOf));
  function hold(): void {
    if (held?.length !== items.size) setHeld([...items.values()]);
  }
  return [
    [...items].map(([key, item]) => ({ item, gone: !present.has(key) })),
    { onPointerOver: hold, onPointerMove: hold, onPointerLeave: () => setHeld(undefined) },
  ];
}

import { type DOMAttributes, useRef, useState } from "react";

const stillMs = 2500;

/** Keeps a live value as it is while somebody aims at it, so that a row does not move away from under a click. */
export function useStill<Value>(latest: Value): [Value, DOMAttributes<HTMLElement>] {
  const [held, setHeld] = useState<Value>();
  const timer = useRef(0);
  const release = (): void => setHeld(undefined);
  function hold(): void {
    setHeld((before) => before ?? latest);
    clearTimeout(timer.current);
    timer.current = window.setTimeout(release, stillMs);
  }
  return [held ?? latest, { onPointerMove: hold, onKeyDown: hold, onPointerLeave: release }];
}

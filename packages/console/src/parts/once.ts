import type { DOMAttributes } from "react";

/**
 * For a button or a form that changes the mesh. The mesh may answer between the two halves of a double click, or while
 * a key is held, and the second press would then do it again, undo it, or hit what has moved into its place.
 */
export const once: DOMAttributes<HTMLElement> = {
  onClickCapture(event) {
    if (event.detail < 2 || !(event.target instanceof HTMLButtonElement)) return;
    event.preventDefault();
    event.stopPropagation();
  },
  onKeyDownCapture(event) {
    if (event.repeat && event.key === "Enter" && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
  },
};

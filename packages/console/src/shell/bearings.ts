// Keeps a reader's place, as a browser does by itself only for pages that it loads and that stand still.

const scrolled = new Map<string, number>();
let hasShownOne = false;

/** For a view that has just been drawn: from its top, unless Back or Forward has led to it. */
export function arriveAt(heading: HTMLElement | null): void {
  // A link within the console loads no page, so nothing else would tell a screen reader or move the keyboard.
  if (hasShownOne) heading?.focus({ preventScroll: true });
  hasShownOne = true;
  scrollTo(0, history.state ? (scrolled.get(location.hash) ?? 0) : 0);
}

export function keepBearings(root: HTMLElement): void {
  history.scrollRestoration = "manual";
  // An entry of the history that has a state has been seen before.
  addEventListener("scrollend", () => {
    scrolled.set(location.hash, scrollY);
    history.replaceState({}, "");
  });

  // A live row, or one that was dealt with, may go while it has the focus.
  let focused: Element | undefined;
  let around: HTMLElement | null = null;
  root.addEventListener("focusin", ({ target }) => {
    focused = target as Element;
    around = focused.closest(".scroller");
  });
  new MutationObserver(() => {
    if (!focused || (focused.isConnected && !focused.closest("[inert]"))) return;
    if (document.activeElement !== document.body && document.activeElement !== focused) return;
    (around?.isConnected ? around : root.querySelector("h1"))?.focus({ preventScroll: true });
  }).observe(root, { childList: true, subtree: true, attributeFilter: ["inert"] });
}

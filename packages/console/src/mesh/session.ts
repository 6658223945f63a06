// Who this tab is to the mesh. A change loads the page afresh, so nothing that was read as another is left.

export interface Session {
  token: string | undefined;
  /** It is in the page's address, so that a link leads into it. */
  namespace: string | undefined;
  /** It counts only where authentication is off. */
  identity: string;
}

const tokenKey = "reach.token";
const identityKey = "reach.identity";
/** The browser's has the time of its last sign-out, and a tab's has the last that this tab has heeded. */
const signOutKey = "reach.signedOutAt";

/** Lets the tab's token go, and says so, if any tab has signed out since this one last looked. */
function heedSignOut(): boolean {
  const latest = localStorage.getItem(signOutKey);
  if (latest === null || latest === sessionStorage.getItem(signOutKey)) return false;
  sessionStorage.removeItem(tokenKey);
  sessionStorage.setItem(signOutKey, latest);
  return true;
}

// A tab that was discarded, or was on another page, has had no event.
heedSignOut();
for (const type of ["storage", "pageshow"]) addEventListener(type, () => heedSignOut() && location.reload());

export const session: Session = {
  token: sessionStorage.getItem(tokenKey) ?? localStorage.getItem(tokenKey) ?? undefined,
  namespace: new URLSearchParams(location.search).get("namespace") || undefined,
  identity: localStorage.getItem(identityKey) || "console",
};

/** Unless it is `remembered`, the token goes with the tab. */
export function signIn(token: string, remembered: boolean): void {
  forgetToken();
  (remembered ? localStorage : sessionStorage).setItem(tokenKey, token);
  location.reload();
}

/** Of every tab of this browser, whichever token it has. */
export function signOut(): void {
  forgetToken();
  localStorage.setItem(signOutKey, String(Date.now()));
  location.reload();
}

function forgetToken(): void {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(tokenKey);
}

export function switchTo({ namespace, identity }: Omit<Session, "token">): void {
  localStorage.setItem(identityKey, identity);
  if (namespace === session.namespace) location.reload();
  else location.assign(location.pathname + (namespace ? `?${new URLSearchParams({ namespace })}` : "?"));
}

// A file is stored, listed and kept in its history, so a credential in it is refused, and never repeated in a message.

const anywhere = /^(x[-_])?(\w+[-_])?(api[-_]?key|access[-_]?token|auth[-_]?token|client[-_]?secret)$/i;
const inHeaders = /^((proxy-)?authorization|private-token|ocp-apim-subscription-key)$/i;

/** Whether a header or a parameter of this name is sure to carry a credential. */
export const isCredentialName = (name: string, place: string): boolean =>
  anywhere.test(name) || (place === "headers" ? inHeaders.test(name) : /^password$/i.test(name));

export const adviceOnSecrets =
  'name a secret under "auth", as in { type: bearer, secret: ORDERS }, and set REACH_SECRET_ORDERS where the bridge runs';

export const literalCredential = (what: string): string =>
  `${what} holds a credential, which a file must not; ${adviceOnSecrets}`;

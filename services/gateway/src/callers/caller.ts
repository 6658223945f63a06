import { ReachError } from "@agent-reach/protocol";
import { headerText, percentDecoded } from "../headers.ts";
import type { RequestContext } from "../parts.ts";

/** Who a request says it is from. The routers do all the checking. */
export interface Caller {
  token?: string | undefined;
  namespace?: string | undefined;
  /** It counts only where authentication is off. */
  identity?: string | undefined;
}

export function callerOf(context: RequestContext): Caller {
  return {
    token: tokenOf(context),
    namespace: nameOf(context, "Reach-Namespace", "namespace"),
    identity: nameOf(context, "Reach-Identity", "identity"),
  };
}

/** The routers' own refusal is worded for an SDK, and they never see a header that lacks its scheme. */
export function noToken({ env }: RequestContext): ReachError {
  const message = env.incoming.headers.authorization
    ? 'the Authorization header is not of the form "Bearer TOKEN"; put "Bearer " before the token'
    : 'this mesh needs a token; send the header "Authorization: Bearer TOKEN". "reach token create" makes one';
  return new ReachError("UNAUTHENTICATED", message);
}

/** Another scheme is a proxy's business, such as the Basic password that a browser sends with every request. */
function tokenOf({ env }: RequestContext): string | undefined {
  const [, token] = /^Bearer +(.+)$/i.exec(env.incoming.headers.authorization ?? "") ?? [];
  if (token === undefined || /^[!-~]{1,512}$/.test(token)) return token;
  throw new ReachError("UNAUTHENTICATED", 'what follows "Bearer" is not a token; send the token alone');
}

/** The query is for clients that can be given only a URL. */
function nameOf(context: RequestContext, header: string, parameter: string): string | undefined {
  const text = headerText(context, header, "percent-encode it");
  const inHeader = text && percentDecoded(`the header ${header}`, text);
  const inQuery = context.req.query(parameter);
  if (inHeader && inQuery && inHeader !== inQuery) {
    throw new ReachError("INVALID_ARGUMENT", `the header ${header} and the query name two ${parameter}s; give one`);
  }
  return inHeader || inQuery || undefined;
}

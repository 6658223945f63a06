import {
  checkName,
  hashOf,
  hasReason,
  parseCallbackTicket,
  ReachError,
  withoutCallbackSecrets,
} from "@agent-reach/protocol";
import { CallbackService } from "@agent-reach/protocol/callback";
import { Hono } from "hono";
import { readJson } from "../body.ts";
import type { Env, Parts, Routes } from "../parts.ts";
import { problem } from "../problem.ts";

const methods = ["POST", "PUT"];

/** An outside system tells how some work went. The URL is its only credential. */
export function callbackRoutes({ routers, limits }: Parts): Routes {
  return new Hono<Env>()
    .on(methods, "/:ticket", async (context) => {
      const ticket = parseCallbackTicket(context.req.param("ticket"));
      if (!ticket)
        throw new ReachError("NOT_FOUND", "there is no such callback; use the URL exactly as the request gave it");
      const { namespace, id, secret } = ticket;
      checkName("the namespace in the URL", namespace);
      const bodyJson = withoutCallbackSecrets(await readJson(context.env.incoming, limits.maxInlinePayloadBytes));
      const { settled } = await routers
        .unary(
          CallbackService.method.deliverCallback,
          { id, secretHash: hashOf(secret), bodyJson },
          { principal: { ...routers.self, namespace } },
        )
        .catch(asOutage);
      return context.json({ settled }, settled ? 200 : 202);
    })
    .all("/:ticket", () => {
      const refusal = new ReachError("INVALID_ARGUMENT", `a callback is sent with ${methods.join(" or ")}`);
      return problem(refusal, 405, { allow: methods.join(", ") });
    });
}

/** That the routers refuse the gateway's key is no fault of the sender, who should try again. */
function asOutage(error: unknown): never {
  const refused = hasReason(error, "UNAUTHENTICATED") || hasReason(error, "PERMISSION_DENIED");
  throw refused ? new ReachError("UNAVAILABLE", error.message) : error;
}

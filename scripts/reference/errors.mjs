import { status } from "@grpc/grpc-js";
import { ReachError, reasons, toStatus } from "../../packages/protocol/src/index.ts";
import { statuses } from "../../services/gateway/src/problem.ts";
import { code, commentsOn, notice, table } from "./markdown.mjs";

const source = "packages/protocol/src/errors.ts";

export function errorsPage() {
  const meanings = commentsOn(source, reasons);
  const rows = reasons.map((reason) => {
    const error = new ReachError(reason, "");
    const grpc = code(status[toStatus(error).code]);
    return [code(reason), meanings[reason], error.retryable ? "yes" : "no", statuses[reason], grpc];
  });
  return `${notice(`${source} and scripts/reference/errors.mjs`)}

# Errors

Every error has a stable \`reason\`, a \`message\` for people, and \`retryable\`, which says whether asking again, unchanged, can help. Act on those two, and never parse a
message. A newer mesh may give other reasons.

The table has the usual \`retryable\` and status. One error may differ: a handler's thrown error is retryable and its \`PermanentError\` is not, and [HTTP](http.md#errors) has a few more statuses.

${table(["Reason", "Means", "Retryable", "HTTP", "gRPC"], rows)}

An error's other members are described for [TypeScript](sdk.md#errors), [Python](python.md), [the command line](cli.md#what-all-commands-share), [HTTP](http.md#errors) and [bare stubs](protocol.md#errors).
`;
}

import { maxTimerMs, messageOf, ReachError } from "@agent-reach/protocol";
import type { VerbatimMesh } from "@agent-reach/sdk/verbatim";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { watchOffers } from "./offers.ts";
import { passOnOnce, requestFor, showsForms } from "./questions.ts";
import { MeshServer } from "./server.ts";
import type { Selection, Session, Visit } from "./visit.ts";

export { selectionOf } from "./visit.ts";

export interface StdioOptions {
  selection: Selection;
  maxMessageBytes: number;
  signal: AbortSignal;
  onTrouble(message: string): void;
}

/** A question is open for as long as its task says. */
const noTimeoutMs = maxTimerMs;

/** Serves one client until it closes stdin or `signal` aborts. The tasks of calls that are under way are canceled. */
export async function serveOnStdio(mesh: VerbatimMesh, options: StdioOptions): Promise<void> {
  const { selection, signal, onTrouble } = options;
  const report = (error: unknown): void => onTrouble(messageOf(error));
  const disclose = (error: unknown): ReachError =>
    error instanceof ReachError ? error : new ReachError("INTERNAL", messageOf(error));
  const visit: Visit = { mesh, who: await mesh.whoami(), selection, disclose };
  const over = new AbortController();
  let server: MeshServer | undefined;

  const session: Session = {
    takesForms: () => showsForms(server?.server.getClientCapabilities()),
    ask(taskId, question, { mcpReq }, callOver) {
      mcpReq
        .send(requestFor(question), { signal: callOver, timeout: noTimeoutMs })
        .then((response) => passOnOnce(visit, taskId, question.id, response))
        .catch((error) => callOver.aborted || report(error));
    },
  };

  await watchOffers(visit, over.signal, () => server?.server.sendToolListChanged().catch(report), report);
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: options.maxMessageBytes });
  const serving = serveStdio(
    ({ era }) => {
      server = new MeshServer(era === "legacy" ? { ...visit, session } : visit);
      return server;
    },
    { transport, onerror: report },
  );
  await new Promise<void>((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
    signal.addEventListener("abort", () => resolve());
    if (signal.aborted) resolve();
  });
  over.abort();
  await serving.close();
  await server?.close();
}

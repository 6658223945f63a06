import { connect } from "agent-reach";
import { onTestFinished } from "vitest";

/** Offers `test.echo`, which answers `{ echoed: input }`, until the test ends or the returned function is called. */
export async function serveEcho(url: string, token?: string) {
  const mesh = await connect({ url, token });
  const close = () => mesh.close();
  onTestFinished(close);
  await mesh.serve({ name: "echo", capabilities: { "test.echo": async (input) => ({ echoed: input }) } });
  return close;
}

/** A workflow that calls it, for `reach apply`. */
export const echoWorkflow = `
kind: Workflow
name: test.flow
steps:
  echo: { call: test.echo, input: "\${{ input }}" }
output: "\${{ steps.echo.output }}"
`;

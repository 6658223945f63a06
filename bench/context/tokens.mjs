// The demo's tokens, as it passes context by reference and as it would by pasting the history. Neither has a bound.

import { commission, startTeam } from "../../examples/research-team/team.mjs";
import { measureTokens } from "../../examples/research-team/tokens.mjs";
import { namespace } from "./stage.mjs";

export async function measureDemo({ startMesh, atEnd }) {
  const { mesh, url } = await startMesh("tokens");
  const team = startTeam({ ...process.env, REACH_URL: url, REACH_NAMESPACE: namespace });
  atEnd(team.dismiss);
  await team.ready;
  const task = await commission(mesh);
  await team.unlessOneQuits(task.result());
  const { calls, byReference, pasted } = await measureTokens(mesh, task.id);
  return [
    { name: "calls in the demo", value: calls },
    { name: "tokens by reference", value: byReference },
    { name: "tokens by pasting the history", value: pasted },
    { name: "by reference over pasting, ratio", value: byReference / pasted },
  ];
}

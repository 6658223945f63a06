// The two ends of the large call: `node large-call.mjs agent|caller URL BYTES`. Each has a process of its own, so that
// their work on the JSON holds up no small call.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect } from "agent-reach";

const [role, url, bytes] = process.argv.slice(2);
const mesh = await connect({ url });

if (role === "agent") {
  // The output differs from the input all through, so the hub must store both.
  await mesh.serve({ name: "large", capabilities: { "bench.large": (input) => input.toUpperCase() } });
  console.log("ready");
} else {
  // Random, so that nothing on the way can compress it. Its quotes make up the size.
  const input = randomBytes(Number(bytes))
    .toString("base64")
    .slice(0, Number(bytes) - 2);
  const started = once(process, "message");
  console.log("ready");
  await started;
  process.send({ intact: (await mesh.call("bench.large", input)) === input.toUpperCase() });
}

// Serves and calls through the mesh at REACH_URL.
import { connect } from "agent-reach";

const mesh = await connect();
await mesh.serve({ name: "doubler", capabilities: { "number.double": async (n) => n * 2 } });
console.log(await mesh.call("number.double", 21));
await mesh.close();

// A caller on one unary RPC. With the agent running: node examples/bare-agent/caller.mjs "some text"
import { dial, metadata } from "./stubs.mjs";

const router = dial("RouterService");
const task = { capability: "text.reverse", input: { json: JSON.stringify(process.argv[2] ?? "hello, mesh") } };

router.call({ task }, metadata, { deadline: Date.now() + 30_000 }, (error, response) => {
  router.close();
  if (error) {
    console.error(error.details);
    process.exitCode = 1;
  } else {
    console.log(response.output.json);
  }
});

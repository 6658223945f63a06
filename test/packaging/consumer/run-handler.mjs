import { runHandler } from "agent-reach/testing";

console.log(await runHandler((n, task) => task.call("number.double", n), 21, { calls: { "number.double": 42 } }));

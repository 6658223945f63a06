import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { loadProgram } from "../program.ts";
import { answer } from "./answer.ts";

const offered = (line: string) => answer(loadProgram, "bash", line, /[^ =]*$/.exec(line)[0]);
const here = import.meta.dirname;

test.each([
  ["reach wat", ["words", "watch"]],
  ["A=1 reach help dead", ["words", "dead-letters"]],
  ["reach context ch", ["words", "chain"]],
  ["reach watch $(reach submit a b) --tr", ["words", "--tree"]],
  ["reach call --priority ", ["words", "high", "normal", "low"]],
  ["reach tasks --state=succeeded,s", ["words", "succeeded,suspended"]],
  ["reach questions --kind a", ["words", "approval"]],
  ["reach completion z", ["words", "zsh"]],
  ["reach apply a.yaml --dry-run ", ["files"]],
  ["reach batch --out 'a b' text.clean ", ["files"]],
  ["reach exec --capability a -- cat -", ["files"]],
  ["reach dev --data ", ["folders"]],
  ["reach tasks > ", ["files"]],
  [`reach call echo @${here}/scr`, ["words", `@${here}/scripts.ts`]],
  [`reach dev --data=${here}`, ["stems", `${here}/`]],
  ["reach call echo @/no/such/", ["words"]],
  ["reach call --timeout ", ["words"]],
  ["reach nonsense --nope=", ["words"]],
])("%s", async (line, expected) => {
  expect(await offered(line)).toEqual(expected);
});

test("a mesh that never answers gives no names, and leaves the commands", async () => {
  const sockets = [];
  const silent = createServer((socket) => sockets.push(socket)).listen(0, "127.0.0.1");
  await once(silent, "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    silent.close();
  });
  expect(await offered(`reach batch --url 127.0.0.1:${silent.address().port} st`)).toEqual(["words", "status"]);
});

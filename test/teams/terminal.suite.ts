import { readdirSync } from "node:fs";
import { connectVerbatim } from "@agent-reach/sdk/verbatim";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { answer } from "../../packages/cli/src/completion/answer.ts";
import { scripts } from "../../packages/cli/src/completion/scripts.ts";
import { loadProgram } from "../../packages/cli/src/program.ts";
import { watchTree } from "../../packages/cli/src/watch/watch-tree.ts";
import { cliPath, outputOf, runReach, tempFolder } from "../support/processes.ts";
import { gate } from "../support/two-routers.ts";
import { FakeTerminal } from "./fake-terminal.ts";
import { type Scene, work } from "./workflow-scene.ts";

export function testTerminal(scene: Scene) {
  async function watch({ join }, id: string) {
    const [terminal, stop, printed] = [new FakeTerminal(), new AbortController(), []];
    const print = async (text) => void printed.push(text);
    const ended = watchTree(await join({}, connectVerbatim), id, { terminal, print, signal: stop.signal });
    const shows = (pattern) => expect.poll(() => terminal.lines.join("\n")).toMatch(pattern);
    return { terminal, stop, printed, ended, shows };
  }

  test("a run is drawn live with what its steps say, fitted to the window, and left with its output", async () => {
    const { opened, open } = gate();
    async function write(_, task) {
      task.progress({ page: 1 });
      for (const words of ["很长的".repeat(90), "\u001b[2J\u009b2J", " the\nend"]) task.emit(words);
      await opened;
    }
    const steps = { first: work("a"), write: { call: "write" }, last: work("b", { needs: ["write"] }) };
    const own = await scene({ flow: { steps, output: "done" } }, { write });
    const { terminal, printed, ended, shows } = await watch(own, (await own.caller.submit("flow")).id);
    await shows(/write \(write\) +running .*\{"page":1\} +….*\\u001b\[2J\\u009b2J the end\n└─ last \(work\) +pending/);
    expect(terminal.changedModes).toContain("?25");

    terminal.resize(40, 4);
    await shows(/^TASK.*\nflow .*\n├─ write \(write\) +running.*\n… 2 more lines: .*$/);
    expect(Math.max(...terminal.lines.map((line) => stringWidth(line)))).toBeLessThan(40);
    open();
    expect(await ended).toMatchObject({ state: "succeeded" });
    expect([...terminal.changedModes]).toEqual([]);
    expect(printed).toEqual([expect.stringMatching(/└─ last \(work\) .*succeeded.*\n\n"done"$/)]);
  });

  test("a lone task's words are wrapped below it, without those of a failed attempt; a stop leaves it running", async () => {
    const { opened, open } = gate();
    async function chat(_, task) {
      task.emit(task.attempt === 1 ? "a false start" : "word ".repeat(25));
      if (task.attempt === 1) throw new Error("again");
      await opened;
    }
    const own = await scene({}, { chat });
    const task = await own.caller.submit("chat");
    const { terminal, stop, printed, ended, shows } = await watch(own, task.id);
    await shows(/chat +running.*\n\n(word ){19}word\n(word ){4}word ?$/);
    stop.abort();
    expect([await ended, ...terminal.changedModes]).toEqual([undefined]);
    expect(printed[0]).toMatch(/running.*\n\nword word/);
    open();
    await task.result();
  });

  test("a wait that needs a person says what to do, and --tree in a pipe has no escapes and fails with the task", async () => {
    const own = await scene({});
    await own.caller.pause({ capability: "echo" });
    const task = await own.caller.submit("echo");
    const { ended, shows } = await watch(own, task.id);
    await shows(/Waiting: .*paused[^$]*Next step: .*reach resume/);
    await task.cancel("too late");
    await ended;
    expect(
      await runReach(["watch", task.id, "--tree", "--url", own.mesh.urls[0], "--namespace", own.namespace]),
    ).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^TASK[ -~]*\necho +canceled[ -~]*\n$/),
      stderr: expect.stringMatching(/CANCELED: .*too late/),
    });
  });

  test("bash is given the mesh's names so that each is one word, and none runs", async () => {
    const names = ["x $(touch a)", "x'`touch b`", 'x";touch c', "x\\*!{1,2}", "x:翻译"];
    const { mesh, namespace } = await scene({}, Object.fromEntries(names.map((name) => [name, () => null])));
    const where = `--url=${mesh.urls[0]} --namespace ${namespace}`;
    // It reads each reply as the shell does when the line is entered.
    const script = `reach() { "$NODE" "$CLI" "$@"; }\n${scripts.bash}
      COMP_LINE="reach call ${where} x"; COMP_POINT=\${#COMP_LINE}; _reach reach x
      for reply in "\${COMPREPLY[@]}"; do eval "printf '%s\\n' $reply"; done`;
    const cwd = tempFolder();
    const env = { NODE: process.execPath, CLI: cliPath };
    await expect
      .poll(async () => (await outputOf("bash", ["-c", script], { cwd, env })).trimEnd().split("\n").sort())
      .toEqual(names.toSorted());
    expect(readdirSync(cwd)).toEqual([]);

    const offered = (shell, line, replaced?) => () => answer(loadProgram, shell, line, replaced);
    await expect.poll(offered("bash", `reach call ${where} x:`, "")).toEqual(["words", "翻译"]);
    await expect.poll(offered("bash", `reach call ${where} "x`, "x")).toEqual(["words", "x:翻译"]);
    await expect.poll(offered("zsh", `reach pause ${where} --capability x:`)).toEqual(["words", "x\\:翻译"]);
    await expect.poll(offered("fish", `reach agents ${where} `)).toEqual(["words", "worker"]);
  });
}

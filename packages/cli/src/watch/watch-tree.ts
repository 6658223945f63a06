import { pause } from "@agent-reach/protocol";
import type { Mesh, StateChange } from "@agent-reach/sdk";
import { toJson } from "../output/json.ts";
import { printableJson } from "../output/printable.ts";
import { warn } from "../output/streams.ts";
import { drawTrace, type Row, totalsOf } from "../output/task-tree.ts";
import { whenAborted } from "../stop-signal.ts";
import { Activity } from "./activity.ts";
import { fitColumns, type Look } from "./fit-columns.ts";
import { frameOf, linesOfText } from "./frame.ts";
import { Listeners } from "./listeners.ts";
import { Screen, type Terminal } from "./screen.ts";
import { type Sighting, sight, TreePoll } from "./tree-poll.ts";

export interface Viewer {
  /** Without one, the tree is printed anew when it has changed. */
  terminal: Terminal | undefined;
  print(text: string): Promise<void>;
  /** Ends the watch, and leaves the task running. */
  signal: AbortSignal;
}

interface Watch {
  mesh: Mesh;
  id: string;
  poll: TreePoll;
  own: Activity;
  signal: AbortSignal;
}

const frameMs = 100;
const reprintMs = 1_000;
const keptTextLength = 1_000_000;

/** Draws a task's tree until the task ends, and then leaves the tree, its text and its output. Undefined if it was stopped first. */
export async function watchTree(mesh: Mesh, id: string, viewer: Viewer): Promise<StateChange | undefined> {
  const { terminal, print, signal } = viewer;
  const [over, ended] = [new AbortController(), new AbortController()];
  const watch = { mesh, id, poll: new TreePoll(), own: new Activity(keptTextLength), signal: over.signal };
  let drawing: Promise<void> | undefined;
  let ending: StateChange | undefined;
  let last: Sighting | Error | undefined;
  try {
    // A task that has ended needs no live view, and one that is unknown is refused before the screen changes.
    if (!(await mesh.task(id).get({ payloads: false })).endedAt) {
      void watch.poll.run(mesh, id, ended.signal);
      drawing = terminal ? drawLive(watch, terminal) : reprint(watch, print);
    }
    for await (const event of mesh.task(id).watch({ signal })) {
      watch.own.hear(event);
      if (event.type !== "state") continue;
      ending = event.data;
      watch.poll.nudge();
    }
    ended.abort();
    // A large tree takes seconds to read. The live view stays until then, and Ctrl-C skips to the output.
    last = await Promise.race([
      sight(mesh, id).catch((error: Error) => error),
      whenAborted(signal).then(() => undefined),
    ]);
  } catch (error) {
    if (!signal.aborted) throw error;
    ending = undefined;
  } finally {
    ended.abort();
    over.abort();
    await drawing;
  }

  if (last instanceof Error) warn(`the task has ended, and its tree cannot be read: ${last.message}`);
  const shown = last instanceof Error ? undefined : (last ?? watch.poll.latest);
  const output = ending?.state === "succeeded" ? printableJson(toJson(ending.output)) : "";
  // A person has then just read it.
  const isSaid = terminal && watch.own.text.trim() && output.startsWith('"') && JSON.parse(output) === watch.own.text;
  const text = linesOfText(watch.own.text, terminal ? lookOf(terminal).width : Number.POSITIVE_INFINITY).join("\n");
  const parts = [shown && drawStill(shown, terminal), text, !isSaid && output];
  if (parts.some(Boolean)) await print(parts.filter(Boolean).join("\n\n"));
  return ending;
}

/** The last column stays empty: with the cursor on it, to erase the rest of a line would erase that too. */
function lookOf(terminal: Terminal): Look {
  return { width: Math.max(1, terminal.columns - 1), colours: terminal.hasColors() };
}

async function drawLive({ mesh, id, poll, own, signal }: Watch, terminal: Terminal): Promise<void> {
  const screen = new Screen(terminal);
  const listeners = new Listeners(mesh, poll.nudge);
  const isRunning = ({ node }: Row): boolean => node.state === "running" || node.state === "assigned";
  const activityOf: Look["activityOf"] = (row) => {
    const { taskId = "" } = row.node;
    if (!isRunning(row)) return undefined;
    return taskId === id ? { remark: own.remark, text: "" } : listeners.activityOf(taskId);
  };
  try {
    for (await pause(frameMs, signal); !signal.aborted; ) {
      const startMs = performance.now();
      const scene = { sighting: poll.latest, trouble: poll.trouble, text: own.text };
      const { lines, rows } = frameOf(scene, { ...lookOf(terminal), activityOf }, terminal.rows);
      if (lines.length > 0) screen.show(lines);
      listeners.keep(rows.filter(isRunning).flatMap(({ node: { taskId } }) => (taskId && taskId !== id ? taskId : [])));
      await pause(Math.max(frameMs, 10 * (performance.now() - startMs)), signal);
    }
  } finally {
    listeners.keep([]);
    screen.close();
  }
}

async function reprint({ poll, signal }: Watch, print: Viewer["print"]): Promise<void> {
  for (let printed: string | undefined; !signal.aborted; await pause(printed ? reprintMs : frameMs, signal)) {
    if (!poll.latest || poll.latest.gist === printed) continue;
    printed = poll.latest.gist;
    await print(`${drawTrace(poll.latest)}\n`);
  }
}

function drawStill(sighting: Sighting, terminal: Terminal | undefined): string {
  if (!terminal) return drawTrace(sighting);
  return [fitColumns(sighting.rows, sighting, lookOf(terminal)).join("\n"), totalsOf(sighting)]
    .filter(Boolean)
    .join("\n\n");
}

import type { TaskEvent } from "@agent-reach/sdk";
import type { Saver } from "../files/save.ts";
import { printJsonLine, toJsonLine } from "./json.ts";
import { printable, printableLines } from "./printable.ts";
import { printPart } from "./streams.ts";

const labelWidth = 11;

/** Lays events out for people, a line for each. Deltas that are strings run together, as the text that they make up. */
export class EventLines {
  #withinText = false;

  /** What to write for this event, line ends included. */
  next(event: TaskEvent): string {
    const json = event.type === "delta" ? toJsonLine(event.data).trim() : "";
    if (json.startsWith('"')) {
      const label = this.#withinText ? "" : "delta".padEnd(labelWidth);
      this.#withinText = true;
      return label + printableLines(JSON.parse(json), " ".repeat(labelWidth));
    }
    const [label, detail] = describe(event);
    return `${this.end()}${`${label.padEnd(labelWidth)}${printable(detail)}`.trimEnd()}\n`;
  }

  /** Ends the line of a text that is under way. */
  end(): string {
    const ending = this.#withinText ? "\n" : "";
    this.#withinText = false;
    return ending;
  }
}

function describe(event: TaskEvent): [label: string, detail: string] {
  if (event.type === "gap") return ["gap", `${event.data.missed} events are no longer kept`];
  if (event.type !== "state") return [event.type, toJsonLine(event.data)];
  const { state, output } = event.data;
  if (state === "succeeded") return [state, toJsonLine(output)];
  return [state, state === "running" ? `attempt ${event.attempt}` : ""];
}

/** Prints a task's events as they come, and throws its error if it has one. */
export async function printEvents(
  events: AsyncIterable<TaskEvent>,
  json: boolean | undefined,
  save?: Saver,
): Promise<void> {
  const lines = new EventLines();
  try {
    for await (const event of events) {
      if (save && event.type === "state" && event.data.state === "succeeded")
        event.data.output = await save(event.data.output);
      await (json ? printJsonLine(event) : printPart(lines.next(event)));
      if (event.type === "state" && event.data.error) throw event.data.error;
    }
  } finally {
    await printPart(lines.end());
  }
}
